"""The addresses of stock Mininet's hosts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import IPv4Address

from cellring.errors import InputError
from cellring.rules.fields import FIELDS
from cellring.rules.ofctl.parse import Listing
from cellring.rules.ofctl.render import mac_text

_DUMPED_HOST = re.compile(r"<\w+ (\S+): \1-eth[0-9]+:([^\s,]+)")
# As `ifconfig` and `ip link` print it: the interface, then its address before the next interface.
_SHOWN_MAC = re.compile(
    r"(\S+)-eth[0-9]+(?:@\w+)?:? +(?:flags=|<|Link )"
    r"(?:(?!-eth).)*?(?:ether|HWaddr) ([0-9a-f:]{17})",
    re.DOTALL,
)
_FIRST_IP = IPv4Address("10.0.0.1")
_EXACT_MAC = (1 << FIELDS["eth_src"].width) - 1
_MULTICAST_BIT = 1 << 40


def host_ips(text: str, file: str, hosts: Sequence[str], notes: list[str]) -> dict[str, str]:
    """From the output of `dump`, or with none, 10.0.0.1 and so on, as Mininet gives them."""
    dumped = dict(_DUMPED_HOST.findall(text))
    if dumped.keys().isdisjoint(hosts):
        notes.append("there is no output of `dump`, so the hosts are taken to be at 10.0.0.N")
        return {host: str(_FIRST_IP + position) for position, host in enumerate(hosts)}
    owners: dict[str, str] = {}
    for host in hosts:
        try:
            address = str(IPv4Address(dumped.get(host, "")))
        except ValueError:
            raise InputError(f"{file}: `dump` shows no IPv4 address for {host}") from None
        if owners.setdefault(address, host) != host:
            raise InputError(f"{file}: {owners[address]} and {host} both have {address}")
    return {host: address for address, host in owners.items()}


def host_macs(
    text: str,
    host_ports: Mapping[str, tuple[str, int]],
    listings: Mapping[str, Listing],
    notes: list[str],
) -> dict[str, str]:
    """`dump` shows none, so they come from `ifconfig`, from `mn --mac`, or from the flows.

    Args:
        text: All that was pasted.
        host_ports: Each host in Mininet's order, with its switch and its port there.
        listings: The rules of each switch.
        notes: Whatever had to be assumed is added here.
    """
    numbered = {host: mac_text(number) for number, host in enumerate(host_ports, 1)}
    shown = {host: mac for host, mac in _SHOWN_MAC.findall(text) if host in host_ports}
    in_flows = {mac for listing in listings.values() for _, _, mac in _matched_macs(listing)}
    macs = numbered | shown
    if in_flows and in_flows.isdisjoint(numbered.values()):
        learnt = _learnt_macs(host_ports, listings)
        macs = numbered | learnt | shown
        if guessed := [host for host in learnt if host not in shown]:
            notes.append(f"took the MAC addresses of {' '.join(guessed)} from their ports' flows")
    if unowned := sorted(in_flows - set(macs.values())):
        notes.append(
            f"flows match {len(unowned)} MAC address(es) that no host is known to have, such as "
            f"{unowned[0]}: start mn with --mac, or paste each host's `ifconfig` too"
        )
    return macs


def _learnt_macs(
    host_ports: Mapping[str, tuple[str, int]], listings: Mapping[str, Listing]
) -> dict[str, str]:
    """A host has the address that flows expect from its port, if they expect only one."""
    senders = defaultdict(set)
    for switch, listing in listings.items():
        for port, field, mac in _matched_macs(listing):
            if field == "eth_src":
                senders[switch, port].add(mac)
    return {host: min(senders[at]) for host, at in host_ports.items() if len(senders[at]) == 1}


def _matched_macs(listing: Listing) -> Iterator[tuple[int | None, str, str]]:
    """Each whole unicast address in a match, after that match's `in_port` and the field's name."""
    for match in listing.rules.flows:
        port = next((term.value for term in match.terms if term.field == "in_port"), None)
        for field, value, mask in match.terms:
            is_whole_mac = field in ("eth_src", "eth_dst") and mask == _EXACT_MAC
            if is_whole_mac and not value & _MULTICAST_BIT:
                yield port, field, mac_text(value)
