"""Mohanty and Behera's fault-tolerant scheme for horizontal messages, with its errors put right.

The paper's four cases are two here. Right-to-left is left-to-right in a mirror, and the last
line is any other with up and down exchanged.
"""

from cellring.topologies.octagon.grid import Grid, Place, is_long

LOOKAHEAD = 3  # a node knows the state of the next three on the route


def detour(grid: Grid, route: list[Place], fault: int) -> list[Place]:
    """A way from one end of a horizontal route to the other that avoids one failed server.

    Args:
        grid: The `grid` of an `Octagon`.
        route: The route with no fault, from `Grid.along`.
        fault: The position in `route` of the failed server, which must not be an end.

    >>> grid = Grid(side=3)
    >>> detour(grid, grid.along((2, 1), 2), fault=1)
    [(2, 1), (3, 1), (4, 1), (4, 2), (3, 2), (2, 2)]
    """
    if not is_long(route[0][0]):
        return _from_short_line(grid, route, fault)
    if route[0][1] < route[-1][1]:
        return _from_long_line(grid, route, fault, always_overshoot=False)
    mirrored_route = [grid.mirrored(place) for place in route]
    mirrored_detour = _from_long_line(grid, mirrored_route, fault, always_overshoot=True)
    return [grid.mirrored(place) for place in mirrored_detour]


def _from_long_line(
    grid: Grid, route: list[Place], fault: int, always_overshoot: bool
) -> list[Place]:
    """Cases 1 and 2: cross to the next long line, go along it, and cross back."""
    line, goal = route[-1]
    away = grid.side_line(line) - line

    def crossing(index: int) -> list[Place]:
        """Straight from `index` on our line to the same index on the next long line."""
        short = index // 2 + 1
        return [
            (line, index),
            (line + away, short),
            (line + 2 * away, short),
            (line + 3 * away, index),
        ]

    path = route[: max(0, fault - LOOKAHEAD) + 1]
    at_line, index = path[-1]
    if at_line != line:
        path += crossing(2 * index - 1)[2:]
    elif len(path) == 1 and index % 2 == 0:
        path += crossing(index - 1)
    else:
        path += crossing(index)[1:]

    if goal % 2 == 0:
        back = crossing(goal)[::-1]
    elif always_overshoot or fault == len(route) - 2:
        back = [*reversed(crossing(goal + 1)), route[-1]]
    else:
        back = [*reversed(crossing(goal - 1)[1:]), route[-1]]
    return path[:-1] + grid.along(path[-1], back[0][1]) + back[1:]


def _from_short_line(grid: Grid, route: list[Place], fault: int) -> list[Place]:
    """Cases 3 and 4: pass the other way round a diamond, or else take the next short line."""
    line, goal = route[-1]
    long = grid.side_line(line)
    opposite = (2 * long - line, route[fault][1])
    if route[fault][0] == line and grid.contains(opposite):
        return [*route[:fault], opposite, *route[fault + 1 :]]
    turn = (fault - 1) // 3 * 3  # the last place on our own line before the fault
    next_short_line = 2 * line - long
    alongside = grid.along((next_short_line, route[turn][1]), goal)
    return [*route[: turn + 1], *alongside, route[-1]]
