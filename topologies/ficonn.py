"""FiConn: built like a DCell, but no server has more than two cables."""

from cellring.errors import InputError
from cellring.topologies.dcell.levels import alpha, alpha_gateway
from cellring.topologies.model.cells import CellFabric


class FiConn(CellFabric):
    """Each level joins its copies with half of the spare ports that the level below left."""

    example = "ficonn,4,2"
    native_routing = "traffic-oblivious routing"
    connectivity = 1  # some servers never use their second port

    def __init__(self, n: int, k: int) -> None:
        self.spec = f"ficonn,{n},{k}"
        if n < 4 or n % 2:
            raise InputError(f"{self.spec}: n must be even and at least 4; try {self.example}")
        super().__init__(n, k, copies=lambda level, size: (size >> level) + 1)
        self.cable_count = self.servers + (self.servers - (self.servers >> k)) // 2

    def across(self, server: int, level: int) -> int | None:
        size, within = self.sizes[level - 1], server % self.sizes[level]
        copy, uid = divmod(within, size)
        if uid != _linked(level, uid >> level):
            return None
        other, number = alpha(copy, uid >> level, size)
        return server - within + other * size + _linked(level, number)

    def gateway(self, level: int, copy: int, other: int) -> int:
        return _linked(level, alpha_gateway(copy, other))


def _linked(level: int, number: int) -> int:
    """The uid of a copy's server that has its `number`-th link at `level`."""
    return (number << level) + (1 << level - 1) - 1
