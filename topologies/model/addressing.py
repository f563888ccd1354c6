"""The IP and MAC addresses of servers, the MAC addresses of ports, and datapath ids."""

from abc import ABC

from cellring.errors import InputError
from cellring.topologies.model.wiring import Wiring

MAC_BASE = 0x02_00_00_00_00_00  # locally administered
PORT_MAC_PREFIX = "0a:ce:11:"

ROUTED_ADDRESS_BITS = 16
"""The x.y of 10.x.y.1. A bridge copies these bits from an ARP request to find the server's MAC."""

# Fabrics too large for rules go on to 10.x.y.2 and so on, and stop short of the broadcast address.
_IP_ADDRESSES = 254 << ROUTED_ADDRESS_BITS


class Addressing(Wiring, ABC):
    def address(self, server: int) -> int:
        """The number in the server's MAC and IP address.

        Prefix rules rely on two things: addresses rise with the server's number, and clearing
        the lowest set bit of one gives another.
        """
        return server

    def has_ip(self, server: int) -> bool:
        """False only in fabrics with more addresses than 10.0.0.0/8 can hold."""
        return self.address(server) < _IP_ADDRESSES

    def ip(self, server: int) -> str:
        """10.x.y.1, with the server's address in x.y. Raises `InputError` unless `has_ip`."""
        overflow, routed = divmod(self._assigned_address(server), 1 << ROUTED_ADDRESS_BITS)
        x, y = divmod(routed, 256)
        return f"10.{x}.{y}.{1 + overflow}"

    def mac(self, server: int) -> str:
        """02:00:00 and then the server's address. Raises `InputError` unless `has_ip`."""
        return (MAC_BASE | self._assigned_address(server)).to_bytes(6, "big").hex(":")

    def port_mac(self, far: int) -> str:
        """A bridge port's address tells where its cable leads, so a controller can check."""
        return PORT_MAC_PREFIX + far.to_bytes(3, "big").hex(":")

    def dpid(self, node: int) -> int:
        return node + 1  # Open vSwitch does not accept 0

    def _assigned_address(self, server: int) -> int:
        address = self.address(server)
        if address >= _IP_ADDRESSES:
            raise InputError(
                f"10.0.0.0/8 has no room for h{server} of {self.spec}: choose a smaller size"
            )
        return address
