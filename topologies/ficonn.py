"""FiConn: built like a DCell, but no server has more than two cables."""

from cellring.errors import InputError
from cellring.topologies.dcell.levels import alpha, alpha_gateway
from cellring.topologies.model.cells import CellFabric


class FiConn(CellFabric):
    """Each level joins its copies with half of the spare ports that the level below left.

    Its `native_hop`, traffic-oblivious routing, works as DCellRouting does.

    Args:
        n: Servers on a switch: an even number from 4 to 1,024.
        k: The highest level, from 0.

    Raises:
        InputError: A size is out of range, or there would be more than 2^62 servers.

    >>> ficonn = FiConn(4, 1)
    >>> ficonn.servers, ficonn.label(ficonn.native_hop(0, ficonn.server("2.3")))
    (12, '0.2')
    """

    example = "ficonn,4,2"
    native_routing = "traffic-oblivious routing"
    connectivity = 1  # some servers never use their second port

    def __init__(self, n: int, k: int) -> None:
        self.spec = f"ficonn,{n},{k}"
        if n < 4 or n % 2:
            raise InputError(f"{self.spec}: n must be even and at least 4; try {self.example}")
        super().__init__(n, k, copies=lambda level, size: size // 2**level + 1)
        spare_ports = self.servers // 2**k
        self.cable_count = self.servers + (self.servers - spare_ports) // 2

    def across(self, server: int, level: int) -> int | None:
        size, within = self.sizes[level - 1], server % self.sizes[level]
        copy, uid = divmod(within, size)
        link = uid // 2**level
        if uid != _uid_with_link(level, link):
            return None
        far_copy, far_link = alpha(copy, link, size)
        return server - within + far_copy * size + _uid_with_link(level, far_link)

    def gateway(self, level: int, copy: int, other: int) -> int:
        return _uid_with_link(level, alpha_gateway(copy, other))


def _uid_with_link(level: int, link: int) -> int:
    """Which server of a copy has that copy's link number `link` at `level`."""
    spacing = 1 << level
    return link * spacing + spacing // 2 - 1
