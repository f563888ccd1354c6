"""Questions that need no lab, asked by name and answered as the commands' `--json` is.

Heavy libraries are imported where they are used, so that small questions are answered at once.
"""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellring.controller.planning import rings, single_route
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.ring_description import describe_ring, describe_rings
from cellring.errors import InputError, listed
from cellring.topologies import Fabric, Network, Ring, metrics
from cellring.topologies.model.fabric import cable_between
from cellring.topologies.spec import Spec, as_fabric

if TYPE_CHECKING:
    import networkx as nx

Data = dict[str, Any]

fabric = as_fabric


def graph(spec: Spec) -> "nx.Graph":
    """The cabling as a NetworkX graph."""
    from cellring.topologies.formats.export import to_networkx

    return to_networkx(fabric(spec))


def info(
    spec: Spec, routing: str = "shortest", *, server: str | None = None, faults: int | None = None
) -> Data:
    """Counts and distances; also one `server`'s details, and diameters under so many `faults`.

    >>> round(info("dcell,4,2", "native")["mean_route"], 2)
    5.16
    """
    subject = fabric(spec)
    Policy(routing).require_fit(subject)
    shortest = metrics.shortest_lengths(subject)
    as_short = routing == "shortest" or (routing == "native" and subject.native_is_shortest)
    routed = shortest if as_short else _route_lengths(subject, routing)
    result = {
        "spec": subject.spec,
        "servers": subject.servers,
        "switches": subject.switches,
        "cables": subject.cable_count,
        "connectivity": subject.connectivity,
        "diameter": subject.diameter or shortest.longest,
        "diameter_is_exact": bool(
            subject.diameter or (shortest.longest and not shortest.sampled_pairs)
        ),
        "mean_distance": shortest.mean,
        "mean_route": routed.mean,
        "sampled_pairs": shortest.sampled_pairs or routed.sampled_pairs,
        **subject.facts(),
    }
    if faults is not None:
        result["switch_fault_diameter"] = metrics.fault_diameter(
            subject, faults, servers_fail=False
        )
        result["fault_diameter"] = metrics.fault_diameter(subject, faults, servers_fail=True)
    if server is not None:
        number = subject.server(server)
        result["server"] = {
            "name": subject.name(number),
            "label": subject.label(number),
            "ip": subject.ip(number),
            "cabled_to": subject.names(subject.attached(number)),
            **subject.facts_about(number),
        }
    return result


def _route_lengths(subject: Fabric, routing: str) -> metrics.Lengths:
    network = Network(subject)
    if routing == "native" and subject.servers <= metrics.MAX_EXACT:
        from cellring.controller.planning.all_routes import Router
        from cellring.controller.planning.next_hops import route_lengths

        table = Router(subject, Policy(routing)).routes(network).next_hops
        return metrics.lengths_in(route_lengths(table))

    def mean_hops(source: int, target: int) -> float:
        if routing == "native":
            return len(single_route.route(network, source, target, routing) or ()) - 1
        paths = single_route.disjoint_routes(network, source, target)
        return sum(map(len, paths)) / len(paths) - 1

    return metrics.sampled_lengths(subject, mean_hops)


def route(
    spec: Spec, source: str, target: str, routing: str = "shortest", *, fail: Iterable[str] = ()
) -> list[str] | None:
    """The servers that a packet passes, ends included, or None if the faults leave no way.

    >>> route("dcell,4,1", "0.0", "4.3")
    ['h0', 'h3', 'h16', 'h19']
    """
    network = Network.without(fabric(spec), fail)
    subject = network.fabric
    Policy(routing).require_fit(subject)
    path = single_route.route(network, subject.server(source), subject.server(target), routing)
    return subject.names(path) if path else None


def disjoint_routes(
    spec: Spec, source: str, target: str, *, fail: Iterable[str] = ()
) -> list[list[str]]:
    """As many routes as there are that share no cable and no relay, shortest first."""
    network = Network.without(fabric(spec), fail)
    subject = network.fabric
    ends = subject.server(source), subject.server(target)
    if ends[0] == ends[1]:
        raise InputError(f"disjoint routes need two different ends, not {source} twice")
    return [subject.names(path) for path in single_route.disjoint_routes(network, *ends)]


def ring(
    spec: Spec,
    ends: tuple[str, str] | None = None,
    *,
    fail: Iterable[str] = (),
    fail_hops: Iterable[str] = (),
    count: int = 1,
    seconds: float = 5.0,
) -> Data:
    """The broadcast ring, or with `ends` a Hamiltonian path between them.

    `hamiltonian` is `found`, `impossible` (see `reason`) or `undecided` after about `seconds`.
    With `ends` or `fail_hops`, `kind` is None unless one was found.

    >>> [ring("hypercube,4", fail=["0101"])[key] for key in ("kind", "hamiltonian")]
    ['path', 'impossible']
    """
    network = Network.without(fabric(spec), fail)
    subject = network.fabric
    Policy(broadcast=f"rings={count}")
    lost_hops = {_hop(subject, name) for name in listed(fail_hops)}
    numbers = ends and (subject.server(ends[0]), subject.server(ends[1]))
    found = [] if numbers or lost_hops else rings.rings(network)
    reason = None
    if not (decided := bool(found) and found[0].kind == "cycle"):
        order, reason = rings.decide(network, numbers, lost_hops, seconds)
        if decided := bool(order):
            found[:1] = [Ring("path" if ends else "cycle", order or [])]
    verdict = "found" if decided else "impossible" if reason else "undecided"
    result = {**describe_rings(network, found), "hamiltonian": verdict, "reason": reason}
    if count > 1:
        others = (each for number in range(1, count) for each in rings.rings(network, number)[:1])
        result["other_rings"] = [describe_ring(subject, each) for each in others]
    return result


def _hop(subject: Fabric, name: str) -> tuple[int, int]:
    one, other = subject.ends(name)
    if not subject.is_server(one) or other not in Network(subject).neighbours(one):
        raise InputError(f"{name} is not a hop: name two servers that share a cable or a switch")
    return cable_between(one, other)


def write_rules(
    spec: Spec,
    folder: str | Path,
    *,
    fail: Iterable[str] = (),
    overwrite: bool = False,
    **policy: Any,
) -> int:
    """Write each bridge's rules for `ovs-ofctl`, and return how many there are.

    Keywords are `routing`, `broadcast` and `protection`.
    """
    from cellring.controller.pipeline.compiler import Compiler
    from cellring.controller.updates.versions import loadable
    from cellring.rules.folder import write_rule_files

    network = Network.without(fabric(spec), fail)
    all_rules = loadable(Compiler(network.fabric, Policy(**policy)), network.cut)
    write_rule_files(network.fabric, all_rules, Path(folder), overwrite)
    return sum(map(len, all_rules))


def verify(
    spec: Spec,
    rules: str | Path | None = None,
    *,
    failures: int = 0,
    fail: Iterable[str] = (),
    only: Collection[str] = (),
    **policy: Any,
) -> Data:
    """Check the rules in a folder, or cellring's own under the keywords of `write_rules`.

    >>> verify("dcell,4,1", failures=1)["ok"]
    True
    """
    from cellring.controller.pipeline.compiler import Compiler
    from cellring.controller.pipeline.layout import MAX_COMPILED
    from cellring.controller.updates.versions import loadable
    from cellring.rules.folder import read_listings
    from cellring.rules.ofctl.parse import Listing
    from cellring.verifier import verdict
    from cellring.verifier.model import Model

    network = Network.without(fabric(spec), fail)
    subject, chosen = network.fabric, Policy(**policy)
    subject.require_at_most(MAX_COMPILED, "verification")
    if rules is None:
        listings = [*map(Listing, loadable(Compiler(subject, chosen), network.cut))]
    elif chosen != Policy():
        raise InputError("routing, broadcast and protection are for cellring's own rules")
    else:
        listings = read_listings(subject, Path(rules))
    return verdict.verify(Model(network, listings.__getitem__), failures, only)
