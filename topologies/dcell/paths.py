"""DCellHP, Algorithm 1 of "Hamiltonian Properties of DCell Networks"."""

from functools import lru_cache

from cellring.topologies.algorithms.hamilton.obstacles import unequal_sides
from cellring.topologies.algorithms.hamilton.search import search_path, with_shortcut
from cellring.topologies.dcell.levels import Levels

# The induction step needs Hamiltonian-connected copies, five or more of them. That leaves the
# (n, level) pairs below to a search.
BASE_CASES = {(2, 1), (2, 2), (3, 1)}

# Small copies recur with the same ends; large ones rarely do, and would fill memory.
MAX_CACHED_SERVERS = 128


def dcell_hp(levels: Levels, first: int, last: int) -> list[int] | None:
    """A path from `first` to `last` through every server, in time linear in their number.

    Args:
        levels: The `levels` of a `DCell`.
        first: The server to start at.
        last: Another server, to end at.

    Returns:
        The servers in order, or None if there is no such path, as for most pairs of dcell,2,1.

    >>> from cellring.topologies.dcell import DCell
    >>> dcell_hp(DCell(2, 1).levels, 0, 1)
    [0, 2, 3, 5, 4, 1]
    """
    try:
        return _path(levels, len(levels.sizes) - 1, first, last)
    except _NoPathError:
        return None


class _NoPathError(Exception):
    pass


def _path(levels: Levels, level: int, first: int, last: int) -> list[int]:
    if level == 0:
        return [first, *(uid for uid in range(levels.sizes[0]) if uid not in (first, last)), last]
    if (levels.sizes[0], level) in BASE_CASES:
        adjacency = [levels.neighbours(server, level) for server in range(levels.sizes[level])]
        if unequal_sides(with_shortcut(adjacency, first, last)):
            raise _NoPathError  # the search would have to try everything to learn this
        found = search_path(adjacency, first, last)
        if found is None:
            raise _NoPathError
        return found

    size = levels.sizes[level - 1]
    if first // size != last // size:
        return _through_copies(levels, level, first, last)
    # Cover the shared copy, but leave it one step before the end to tour all the others.
    *own, _ = _within_copy(levels, level, first, last)
    leaving, returning = levels.across(own[-1], level), levels.across(last, level)
    return [*own, *_through_copies(levels, level, leaving, returning, skip=first // size), last]


def _through_copies(
    levels: Levels, level: int, first: int, last: int, skip: int | None = None
) -> list[int]:
    """The paper's HPSequence: one copy after another, joined by their links at `level`."""
    size = levels.sizes[level - 1]
    start, end = first // size, last // size
    between = [copy for copy in range(size + 1) if copy not in (start, end, skip)]
    # A copy must be entered and left by different servers, so the end copies cannot use the
    # links of `first` and `last` themselves.
    not_second = levels.across(first, level) // size
    not_penultimate = levels.across(last, level) // size
    while between[0] == not_second or between[-1] == not_penultimate:
        between.append(between.pop(0))

    path: list[int] = []
    entry = first
    for onward in (*between, end):
        copy = entry // size
        exit_ = copy * size + levels.gateway(level, copy, onward)
        path += _within_copy(levels, level, entry, exit_)
        entry = levels.across(exit_, level)
    path += _within_copy(levels, level, entry, last)
    return path


def _within_copy(levels: Levels, level: int, first: int, last: int) -> list[int]:
    offset = first - first % levels.sizes[level - 1]
    find = _cached_path if levels.sizes[level - 1] <= MAX_CACHED_SERVERS else _path
    return [offset + uid for uid in find(levels, level - 1, first - offset, last - offset)]


_cached_path = lru_cache(maxsize=16_384)(_path)
