"""A network that stock Mininet built, with its own names, port numbers and addresses."""

from collections.abc import Mapping

from cellring.errors import InputError, require_name
from cellring.topologies.model.fabric import HOST_PORT, Fabric, Point


class AsBuilt(Fabric):
    """Hosts are its servers, and every switch routes. It is for the verifier, not for a lab.

    Args:
        spec: What to call it in messages.
        hosts: Each host's name, with the name of the node that it is cabled to.
        switches: Each switch's name, with the node at the far end of each of its ports.
        ips: Each host's IPv4 address.
        macs: Each host's MAC address.
    """

    def __init__(
        self,
        spec: str,
        hosts: Mapping[str, str],
        switches: Mapping[str, Mapping[int, str]],
        ips: Mapping[str, str],
        macs: Mapping[str, str],
    ) -> None:
        self.spec, self._ips, self._macs = spec, ips, macs
        self.servers = len(hosts)
        self.switches = self.routing_switches = len(switches)
        self._names = [*hosts, *switches]
        self._numbers = {name: node for node, name in enumerate(self._names)}
        by_name = [*({HOST_PORT + 1: far} for far in hosts.values()), *switches.values()]
        self._ports = [{port: self._numbers[far] for port, far in own.items()} for own in by_name]

    def attached(self, node: int) -> list[int]:
        return list(self._ports[node].values())

    def ports(self, node: int) -> dict[int, int]:
        return dict(self._ports[node])

    def port(self, node: int, far: int) -> int:
        return next(port for port, other in self._ports[node].items() if other == far)

    def name(self, node: int) -> str:
        return self._names[node]

    def bridge(self, node: int) -> str:
        return self._names[node]

    def label(self, server: int) -> str:
        return self._names[server]

    def labelled(self, label: str) -> int | None:
        return self._numbers.get(label)

    def ip(self, server: int) -> str:
        return self._ips[self._names[server]]

    def mac(self, server: int) -> str:
        return self._macs[self._names[server]]

    def position(self, node: int) -> Point:
        raise InputError(f"to draw {self.spec}, put the output of `net` in a file of its own")

    def _find_node(self, name: str) -> int | None:
        require_name(name)
        return self.labelled(name.strip())

    def _suggestion(self, unknown_name: str) -> str:
        first_switch = self._names[self.servers]
        return f"use the names that `net` printed, such as {self._names[0]} and {first_switch}"
