"""What each study measures in one trial."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import pairwise, takewhile
from statistics import fmean

from cellring.controller.planning.all_routes import Router
from cellring.controller.planning.next_hops import NO_ROUTE, route_lengths, shortest_hops
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.protection import Protection
from cellring.controller.planning.rings import rings
from cellring.controller.planning.single_route import is_intact
from cellring.errors import InputError
from cellring.studies.sampling import Measurements, Trial
from cellring.topologies import Fabric, Network, Ring
from cellring.topologies.algorithms.distances import Matrix
from cellring.topologies.algorithms.hamilton.solve import solve
from cellring.topologies.algorithms.traversal import distances_from
from cellring.topologies.model.fabric import cable_between

Measure = Callable[[Trial], Measurements]
Hop = tuple[int, int]

CYCLE_EFFORT = 30
PAIRS = 200  # sampled in each trial
ORIGINS = 16


def cycles(fabric: Fabric) -> Measure:
    """Whether some Hamiltonian cycle passes through every surviving server."""
    order = list(dict.fromkeys(rings(Network(fabric))[0].order))

    def measure(trial: Trial) -> Measurements:
        tour = list(filter(set(trial.survivors).__contains__, order))
        found, impossible = solve(tour, trial.network.adjacency.__getitem__, effort=CYCLE_EFFORT)
        outcomes = {
            "found": found,
            "proved impossible": impossible,
            "undecided": not (found or impossible),
        }
        return {("share of trials", name): bool(happened) for name, happened in outcomes.items()}

    return measure


def routing(fabric: Fabric) -> Measure:
    """Delivery and length for sampled pairs of survivors, with and without the controller."""
    undamaged = shortest_hops(Network(fabric))
    paths = Protection(fabric).undamaged
    router = Router(fabric, Policy("native")) if fabric.native_routing else None
    native = router.routes(Network(fabric)).next_hops if router else undamaged

    def measure(trial: Trial) -> Measurements:
        network = trial.network
        if len(trial.survivors) < 2:
            return {}
        pairs = [trial.chance.sample(trial.survivors, 2) for _ in range(PAIRS)]
        shortest = route_lengths(shortest_hops(network))

        @cache
        def protected_hop(a: int, b: int) -> float:
            """The servers reached, back and forth, until a path works; -1 if none does."""
            travelled = 0
            for path in paths[cable_between(a, b)]:
                steps = list(pairwise(path if a < b else path[::-1]))
                taken = list(takewhile(lambda step: cable_between(*step) not in network.cut, steps))
                reached = sum(fabric.is_server(node) for _, node in taken)
                if taken == steps:
                    return travelled + reached
                travelled += 2 * reached
            return -1

        def by_protection(source: int, target: int) -> float:
            costs = [protected_hop(*hop) for hop in pairwise(_follow(undamaged, source, target))]
            return sum(costs) if min(costs) > 0 else -1

        schemes: dict[str, list[float]] = {"shortest": [shortest[a, b] for a, b in pairs]}
        if router:
            repaired = route_lengths(router.routes(network).next_hops)
            schemes["native"] = [repaired[a, b] for a, b in pairs]
            fixed = (_follow(native, *pair) for pair in pairs)
            schemes["native, unrepaired"] = [
                len(p) - 1 if is_intact(network, p) else -1 for p in fixed
            ]
        schemes["protection alone"] = [by_protection(*pair) for pair in pairs]

        results: Measurements = {}
        for name, lengths in schemes.items():
            got = [
                (hops, best)
                for hops, best in zip(lengths, schemes["shortest"], strict=True)
                if hops > 0
            ]
            results["share of pairs delivered", name] = len(got) / len(pairs)
            if got:
                results["hops", name] = fmean(hops for hops, _ in got)
                results["stretch", name] = fmean(hops / best for hops, best in got)
        return results

    return measure


def broadcast(fabric: Fabric) -> Measure:
    """Hops sent, hops to the last server, and the busiest cable's share, for sampled origins."""
    modes = ["hierarchical"] * fabric.has_hierarchy + ["tree"]
    routers = {mode: Router(fabric, Policy(broadcast=mode)) for mode in modes}
    ring_counts = {"ring": 1}
    with suppress(InputError):
        rings(Network(fabric), 1)
        ring_counts["rings=2"] = 2

    def measure(trial: Trial) -> Measurements:
        network = trial.network
        part = sorted(network.parts[0])
        if len(part) < 2:
            return {}
        origins = trial.chance.sample(part, min(ORIGINS, len(part)))
        sent: dict[str, list[tuple[list[Hop], int]]] = {}
        main = [rings(network, number)[0] for number in range(max(ring_counts.values()))]
        for mode, count in ring_counts.items():
            sent[mode] = [_along(main[origin % count], origin) for origin in origins]
        for mode, router in routers.items():
            table = router.routes(network).hears_from
            assert table is not None
            depths = route_lengths(table).max(axis=0)
            sent[mode] = [
                ([(int(table[s, o]), s) for s in part if table[s, o] != NO_ROUTE], int(depths[o]))
                for o in origins
            ]
        sent["flooding"] = [_flood(network, origin) for origin in origins]

        results: Measurements = {}
        for mode, broadcasts in sent.items():
            every_hop = Counter(hop for hops, _ in broadcasts for hop in hops)
            results["hops sent", mode] = every_hop.total() / len(origins)
            results["hops to the last server", mode] = fmean(depth for _, depth in broadcasts)
            results["copies on the busiest link", mode] = _busiest(network, every_hop) / len(
                origins
            )
        return results

    return measure


def _follow(table: Matrix, source: int, target: int) -> list[int]:
    path = [source]
    while path[-1] != target:
        path.append(int(table[path[-1], target]))
    return path


def _along(ring: Ring, origin: int) -> tuple[list[Hop], int]:
    at = ring.order.index(origin)
    if ring.kind == "path":
        sides = (ring.order[at:], ring.order[at::-1])
        return [hop for side in sides for hop in pairwise(side)], max(map(len, sides)) - 1
    first_visits = {server: step for step, server in reversed(list(enumerate(ring.order)))}
    last = max((step - at) % len(ring.order) for step in first_visits.values())
    return list(pairwise((ring.order * 2)[at : at + last + 1])), last


def _flood(network: Network, origin: int) -> tuple[list[Hop], int]:
    """DCellBroadcast: on its first copy, a server sends to every neighbour but the sender."""
    depth = distances_from(origin, network.adjacency)
    hops = []
    for server in depth:
        sender = min(network.adjacency[server], key=depth.__getitem__) if server != origin else None
        hops += [(server, other) for other in network.adjacency[server] if other != sender]
    return hops, max(depth.values())


def _busiest(network: Network, hops: Counter[Hop]) -> int:
    """A link is one direction of a cable."""
    links: Counter[Hop] = Counter()
    for hop, copies in hops.items():
        steps: Iterable[Hop] = pairwise(network.links(*hop))
        links.update(dict.fromkeys(steps, copies))
    return max(links.values())


QUESTIONS = {"cycles": cycles, "routing": routing, "broadcast": broadcast}
