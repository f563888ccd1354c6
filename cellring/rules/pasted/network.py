"""The network and rules that a pasted Mininet session describes."""

import re
from collections.abc import Mapping
from dataclasses import replace

from cellring.errors import InputError
from cellring.rules.ofctl.parse import Listing, parse_listing
from cellring.rules.pasted.addresses import host_ips, host_macs
from cellring.topologies.custom.as_built import AsBuilt

# When commands are piped in, they are not echoed, and their output follows the prompt.
_NET_LINE = re.compile(r"(?m)^[ \t]*(?:\w*net> *)?(\S+)[ \t]+(lo:[ \t]+)?(\1-eth[0-9]+:.*)")
_LINK = re.compile(r"\S+-eth([0-9]+):(?:(\S+)-eth[0-9]+)?")
_WIRE = "in_port=1,actions=2\nin_port=2,actions=1"

Ports = dict[int, str]
"""For each port of a node, the name of the node at its far end."""


def read_cabling(text: str, file: str) -> tuple[dict[str, Ports], dict[str, Ports]]:
    """The hosts and the switches in the output of `net`, which lists `lo` for switches alone.

    Raises:
        InputError: There is no such output, or the network is not one that can be verified.
    """
    hosts: dict[str, Ports] = {}
    switches: dict[str, Ports] = {}
    for name, loopback, interfaces in _NET_LINE.findall(text.replace("\N{NO-BREAK SPACE}", " ")):
        links = [_LINK.fullmatch(each) for each in interfaces.split()]
        if all(links):  # `ifconfig` begins a line in much the same way
            ports = {int(link[1]): link[2] for link in links if link and link[2]}
            (switches if loopback else hosts)[name] = ports
    if len(hosts) < 2 or not switches:
        raise InputError(f"{file} needs the output of `net`, with a switch and two hosts at least")
    nodes = hosts | switches
    for name, ports in nodes.items():
        for far in ports.values():
            if name not in nodes.get(far, {}).values():
                raise InputError(f"{file} has no line from {far} to {name}: is `net` cut short?")
        if name in ports.values() or len(set(ports.values())) < len(ports):
            raise InputError(f"{file}: {name} has parallel links, which cannot be verified")
    for name, ports in hosts.items():
        if len(ports) != 1 or not set(ports.values()) <= set(switches):
            raise InputError(f"{file}: {name} must have exactly one link, and that to a switch")
    return hosts, switches


def as_built(text: str, file: str, rules: Mapping[str, Listing]) -> AsBuilt:
    """The fabric. The rules of its switches help to find its hosts' MAC addresses.

    Raises:
        InputError: As `read_cabling` does, or a host has no address of its own.
    """
    hosts, switches = read_cabling(text, file)
    places = {far: (name, port) for name, ports in switches.items() for port, far in ports.items()}
    host_ports = {host: places[host] for host in hosts}
    notes: list[str] = []
    ips = host_ips(text, file, list(hosts), notes)
    macs = host_macs(text, host_ports, rules, notes)
    fabric = AsBuilt(file, {host: at[0] for host, at in host_ports.items()}, switches, ips, macs)
    fabric.notes = notes
    return fabric


def listings_of(fabric: AsBuilt, rules: Mapping[str, Listing]) -> list[Listing]:
    """The rules of each node. A host has no bridge, and so is given one that acts as a wire."""
    wire = replace(parse_listing("host", _WIRE), is_plain_host=True)
    return [wire if fabric.is_server(node) else rules[fabric.name(node)] for node in fabric.nodes]
