"""The octagon-cell as a fabric."""

from bisect import bisect_right
from itertools import pairwise

from cellring.errors import InputError
from cellring.topologies.model.digits import dotted_numbers
from cellring.topologies.model.fabric import Cable, Fabric, Point, cable_between
from cellring.topologies.model.ring import Ring
from cellring.topologies.octagon.detours import detour
from cellring.topologies.octagon.grid import Grid, Place, distance, hops_from_left
from cellring.topologies.octagon.walk import closed_walk

MAX_DEPTH = 1_000_000


class Octagon(Fabric):
    """Depth d has 2d-1 octagons a side. Labels are `line.index`, as in `1.3`.

    Args:
        d: The depth, from 1 to 1,000,000.

    Raises:
        InputError: The depth is out of range.

    >>> octagon = Octagon(2)
    >>> octagon.servers, octagon.place(6), octagon.at((2, 1))
    (48, (2, 1), 6)
    """

    example = "octagon,2"
    native_routing = "horizontal routing"
    native_is_shortest = True
    has_native_detours = True
    connectivity = 2

    def __init__(self, d: int) -> None:
        self.spec = f"octagon,{d}"
        if not 1 <= d <= MAX_DEPTH:
            raise InputError(f"{self.spec}: d must be 1 to {MAX_DEPTH:,}; try {self.example}")
        side = 2 * d - 1
        self.grid = Grid(side)
        self.servers = 8 * d * side
        self.cable_count = 4 * side * (3 * d - 1)
        self.diameter = 8 * d - 4
        if d > 1:
            self.no_cycle_because = "forced edges: the outer edge must close up without the rest"
        # Servers are numbered line by line, in bands of one long line and two short ones.
        self._line_starts = (0, 2 * side, 3 * side + 1)
        self._per_band = 4 * side + 2

    def place(self, server: int) -> Place:
        band, offset = divmod(server, self._per_band)
        line = bisect_right(self._line_starts, offset) - 1
        return 3 * band + line + 1, offset - self._line_starts[line] + 1

    def at(self, place: Place) -> int:
        band, line = divmod(place[0] - 1, 3)
        return band * self._per_band + self._line_starts[line] + place[1] - 1

    def attached(self, node: int) -> list[int]:
        return [self.at(place) for place in self.grid.neighbours(self.place(node))]

    def label(self, server: int) -> str:
        line, index = self.place(server)
        return f"{line}.{index}"

    def labelled(self, label: str) -> int | None:
        match dotted_numbers(label, 2):
            case [line, index] if self.grid.contains((line, index)):
                return self.at((line, index))
        return None

    def ring(self) -> Ring:
        walk = [self.at(place) for place in closed_walk(self.grid)]
        return Ring("walk" if len(walk) > self.servers else "cycle", walk)

    def distance(self, source: int, target: int) -> int:
        return distance(self.place(source), self.place(target))

    def native_hop(self, server: int, target: int) -> int | None:
        """Along the target's line. The paper has no route from anywhere else."""
        here, (line, index) = self.place(server), self.place(target)
        if here[0] not in (line, self.grid.side_line(line)):
            return None
        return self.at(self.grid.step_along(line, here, index))

    def native_detour(self, source: int, target: int, fault: int | Cable) -> list[int] | None:
        start, (line, goal) = self.place(source), self.place(target)
        if start[0] != line:
            return None
        places = self.grid.along(start, goal)
        failed_at = _position_of(fault, [self.at(place) for place in places])
        if failed_at is None or failed_at in (0, len(places) - 1):
            return None
        return [self.at(place) for place in detour(self.grid, places, failed_at)]

    def position(self, node: int) -> Point:
        place = self.place(node)
        return hops_from_left(place), -place[0]


def _position_of(fault: int | Cable, route: list[int]) -> int | None:
    """A cable counts as the server before it, or as the one after if that would be the source."""
    if isinstance(fault, int):
        return route.index(fault) if fault in route else None
    cables = [cable_between(*hop) for hop in pairwise(route)]
    return max(cables.index(fault), 1) if fault in cables else None
