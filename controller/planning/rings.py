"""Broadcast rings for a damaged fabric, as close as may be to the undamaged fabric's own.

A ring depends on the faults alone, never on the order in which they came. So a restarted
controller, and `cellring ring --fail`, arrive at the very ring that the bridges hold.
"""

from collections import Counter
from collections.abc import Collection
from itertools import filterfalse, islice, pairwise
from weakref import WeakKeyDictionary

from cellring.errors import InputError
from cellring.topologies import Cable, Fabric, Network, Ring
from cellring.topologies.algorithms.hamilton.rotations import gaps, mend
from cellring.topologies.algorithms.hamilton.solve import Answer, shuffles_for, solve, solve_within
from cellring.topologies.algorithms.hamilton.walks import short_walk, walk_through
from cellring.topologies.algorithms.traversal import Adjacency
from cellring.topologies.model.fabric import cable_between

MAX_RING = 20_000_000  # servers: about 1 GB
MAX_SEARCHED_RING = 10_000  # servers, where the family has no construction
FIRST_RING_EFFORT = 10  # it is found only once, so it can take longer than a repair
CANDIDATE_CYCLES = 32  # from which each further ring is chosen
MOST_ROTATIONS = 400  # tried at each hop that a further ring shares with an earlier one

# What has been found for a fabric lasts as long as the fabric does, and no longer.
_undamaged_rings: WeakKeyDictionary[Fabric, dict[tuple[int, bool], Ring]] = WeakKeyDictionary()
_disjoint_cycles: WeakKeyDictionary[Fabric, list[list[int]]] = WeakKeyDictionary()


def rings(network: Network, number: int = 0, count: int = 1) -> list[Ring]:
    """A ring for each part of the network that has two servers or more, largest first.

    It passes the part's routing switches too, so that a frame can join it from any router.
    It is a Hamiltonian cycle if one is found, else a Hamiltonian path, else a short closed walk.
    Each `number`, out of `count` that are used together, starts from a different cycle.
    """
    undamaged = _undamaged_ring(network.fabric, number, is_alone=count == 1)
    if not network.cut:
        return [undamaged]
    if undamaged.kind == "walk" and all(b in network.adjacency[a] for a, b in undamaged.steps()):
        return [undamaged]
    parts = zip(network.parts, network.router_parts, strict=True)
    tours = (_within(undamaged.order, routers) for servers, routers in parts if len(servers) > 1)
    if undamaged.kind == "walk" and network.fabric.routing_switches:
        # Reordering a fat-tree's walk takes long, gains little and would change most of its rules.
        return [Ring("walk", walk_through(tour, network.adjacency)) for tour in tours]
    return [_aligned(_repaired(tour, network), tour) for tour in tours]


def decide(
    network: Network,
    ends: tuple[int, int] | None = None,
    lost_hops: Collection[Cable] = (),
    seconds: float = 5.0,
) -> Answer:
    """Find a Hamiltonian cycle of the largest part, or a path between `ends`, or rule it out.

    `lost_hops` are faults in the papers' model, where two servers can lose just their own hop.
    """
    fabric = network.fabric
    if ends and ends[0] == ends[1]:
        raise InputError(f"a path needs two different ends, not {fabric.name(ends[0])} twice")
    fabric.require_at_most(MAX_RING, "a ring")
    constructed = fabric.hamiltonian_path(*ends) if ends else None
    if not network.cut and not lost_hops:
        if constructed:
            return Answer(constructed)
        if not ends and fabric.no_cycle_because:
            return Answer(impossible=fabric.no_cycle_because)

    part = network.router_parts[0]
    if ends:
        part = next(part for part in network.router_parts if ends[0] in part)
        if ends[1] not in part:
            return Answer(impossible="partition: the faults cut the two ends apart")
    guaranteed = _by_theorem(network, part, ends, lost_hops)
    if guaranteed:
        return Answer(guaranteed)
    tour = _within(constructed or _undamaged_ring(fabric, 0, is_alone=True).order, part)

    def neighbours(server: int) -> list[int]:
        near = network.adjacency[server]
        return [other for other in near if cable_between(server, other) not in lost_hops]

    def attempt(effort: int) -> Answer:
        return solve(tour, neighbours, ends=ends, effort=effort, name=fabric.name)

    return solve_within(seconds, attempt)


def _undamaged_ring(fabric: Fabric, number: int, is_alone: bool) -> Ring:
    found = _undamaged_rings.setdefault(fabric, {})
    if (number, is_alone) not in found:
        found[number, is_alone] = _find_undamaged_ring(fabric, number, is_alone)
    return found[number, is_alone]


def _find_undamaged_ring(fabric: Fabric, number: int, is_alone: bool) -> Ring:
    fabric.require_at_most(MAX_RING, "a ring")
    if not is_alone:
        apart = _sharing_no_link(fabric)
        if number < len(apart):
            return Ring("cycle", apart[number])
    if number:
        earlier = [_undamaged_ring(fabric, each, is_alone=is_alone) for each in range(number)]
        # Searching can leave a few links shared, where simply turning back would leave none.
        choices = _another_cycle(fabric, earlier), Ring("cycle", earlier[-1].order[::-1])
        return min(choices, key=lambda ring: _most_on_one_link(fabric, [*earlier, ring]))
    constructed = fabric.ring()
    if constructed:
        return constructed
    fabric.require_at_most(MAX_SEARCHED_RING, "a search for a ring")
    return _repaired(_depth_first(fabric.adjacency), Network(fabric), FIRST_RING_EFFORT)


def _sharing_no_link(fabric: Fabric) -> list[list[int]]:
    if fabric not in _disjoint_cycles:
        _disjoint_cycles[fabric] = fabric.disjoint_cycles()
    forwards = _disjoint_cycles[fabric]
    return forwards + [cycle[::-1] for cycle in forwards]


def _most_on_one_link(fabric: Fabric, together: list[Ring]) -> int:
    """A link is one direction of a cable."""
    network = Network(fabric)
    hops = (hop for ring in together for hop in ring.steps())
    uses = Counter(link for hop in hops for link in pairwise(network.links(*hop)))
    return max(uses.values())


def _within(order: list[int], part: Collection[int]) -> list[int]:
    return [server for server in dict.fromkeys(order) if server in part]


def _repaired(tour: list[int], network: Network, effort: int = 1) -> Ring:
    adjacency, patience = network.adjacency, network.fabric.ring_patience
    dead_ends = sum(len(adjacency[router]) == 1 for router in tour)
    if dead_ends > 2:  # a path has only two ends, so a search would be wasted
        return Ring("walk", short_walk(tour, adjacency, patience))
    mended = mend(tour, adjacency, patience=patience)
    if not gaps(mended, adjacency):
        return Ring.closing(mended)
    cycle = solve(mended, adjacency.__getitem__, effort=effort).order or _by_theorem(network, tour)
    if cycle:
        return Ring("cycle", cycle)
    shuffles = shuffles_for(len(tour))
    mended = mend(mended, adjacency, allowed_gaps=1, shuffles=shuffles, patience=patience)
    match gaps(mended, adjacency):
        case []:
            return Ring.closing(mended)
        case [at]:
            return Ring("path", mended[at:] + mended[:at])
    return Ring("walk", short_walk(tour, adjacency, patience))


def _aligned(ring: Ring, tour: list[int]) -> Ring:
    """The ring, facing the way in which most servers keep the successor that they have in `tour`.

    A repair can reverse nearly all of a ring, and each server that it turns round needs new rules.
    """
    steps = set(pairwise(tour))
    order = max(
        ring.order, ring.order[::-1], key=lambda way: len(steps.intersection(pairwise(way)))
    )
    start = 0 if ring.kind == "path" else order.index(tour[0])
    return Ring(ring.kind, order[start:] + order[:start])


def _by_theorem(
    network: Network,
    part: Collection[int],
    ends: tuple[int, int] | None = None,
    also_lost: Collection[Cable] = (),
) -> list[int] | None:
    """What the family's theorem gives, with the faults put as lost servers and lost hops."""
    fabric, alive = network.fabric, set(part)
    lost_hops = set(also_lost)
    for server in alive:
        before, now = fabric.adjacency[server], network.adjacency[server]
        if now is not before:  # a server that no fault touches shares its list with the fabric
            lost = alive.intersection(before).difference(now)
            lost_hops.update(cable_between(server, other) for other in lost)
    dead = set(range(fabric.routers)) - alive
    return fabric.guaranteed_order(dead, lost_hops, ends)


def _depth_first(adjacency: Adjacency) -> list[int]:
    """A first tour, which visits the least connected neighbour next."""
    order: dict[int, None] = {}
    stack, degrees = [0], [len(near) for near in adjacency]
    while stack:
        server = stack.pop()
        if server not in order:
            order[server] = None
            unvisited = filterfalse(order.__contains__, adjacency[server])
            stack += sorted(unvisited, key=degrees.__getitem__, reverse=True)
    return list(order)


def _another_cycle(fabric: Fabric, earlier: list[Ring]) -> Ring:
    """Take the family's cycle that shares fewest hops with the earlier rings, and share fewer."""
    adjacency = fabric.adjacency
    if earlier[0].kind != "cycle":
        raise InputError(f"rings=K needs a Hamiltonian cycle, and {fabric.spec} has none: use ring")
    used = {cable_between(*hop) for ring in earlier for hop in ring.steps()}
    unused = [
        [b for b in near if cable_between(a, b) not in used] for a, near in enumerate(adjacency)
    ]
    candidates = [earlier[-1].order, *islice(fabric.other_cycles(), CANDIDATE_CYCLES)]
    start = min(candidates, key=lambda order: len(gaps(order, unused)))

    def cost(a: int, b: int) -> int:
        return 2 if b in adjacency[a] else 2 * fabric.routers  # never worth leaving a true gap

    order = mend(
        start,
        unused,
        shuffles=4 * shuffles_for(len(start)),
        gap_cost=cost,
        most_rotations=MOST_ROTATIONS,
    )
    # Even the same cycle is of use backwards, since a cable's two directions are separate.
    is_reversed = len(earlier) % 2 == 1
    return Ring("cycle", order[::-1] if is_reversed else order)
