"""Questions that need no lab, asked by name and answered as the commands' `--json` is.

Heavy libraries are imported where they are used, so that small questions are answered at once.
"""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal

from cellring.collector import collector_paused
from cellring.controller.own_routing.function import OwnRouting, Routing
from cellring.controller.planning import rings, single_route
from cellring.controller.planning.policy import Policy
from cellring.controller.planning.ring_description import (
    RingsDescription,
    describe_ring,
    describe_rings,
)
from cellring.errors import InputError, listed
from cellring.topologies import Fabric, Network, Ring, metrics
from cellring.topologies.algorithms.hamilton.solve import Answer
from cellring.topologies.model.fabric import HOST_PORT, cable_between
from cellring.topologies.model.facts import FamilyFacts, FamilyServerFacts
from cellring.topologies.spec import Spec, as_fabric, shared_fabric

if TYPE_CHECKING:
    import networkx as nx


class ServerInfo(FamilyServerFacts):
    name: str
    label: str
    ip: str | None
    """None in a fabric with more addresses than 10.0.0.0/8 can hold."""
    mac: str | None
    bridge: str
    dpid: int
    cabled_to: list[str]
    ports: dict[str, str]
    """For each port of its bridge, by number, the host or bridge at the other end."""


class _InfoOnRequest(FamilyFacts, total=False):
    switch_fault_diameter: int | None
    """The worst diameter when switches fail, or None if that can cut the servers apart."""
    fault_diameter: int | None
    """The same when servers fail too."""
    server: ServerInfo


class Info(_InfoOnRequest):
    """Lengths are in hops. They are None where the fabric is too large to search."""

    spec: str
    servers: int
    switches: int
    cables: int
    connectivity: int
    """The fewest cables whose loss separates two servers."""
    diameter: int | None
    diameter_is_exact: bool
    """If not, `diameter` is the longest distance that was sampled."""
    mean_distance: float | None
    mean_route: float | None
    sampled_pairs: int | None
    """How many pairs the means are over, or None if they are over every pair."""


class RingResult(RingsDescription):
    hamiltonian: Literal["found", "impossible", "undecided"]
    """Whether there is a Hamiltonian cycle or, if ends were given, a path between them."""
    reason: str | None
    """Why it is impossible."""


fabric = as_fabric


def graph(spec: Spec) -> "nx.Graph":
    """The cabling as a NetworkX graph.

    Nodes are named like `h3` and `w0`, and have a `kind`, `label` and `dpid`. Servers also have
    an `ip` and a `mac`. Each edge has the names of its two `interfaces`, and any `bandwidth`,
    `delay` or `weight` that the cable has of its own.

    Args:
        spec: The fabric, in any form that `fabric` takes.

    Raises:
        InputError: The spec is not valid, or has more than 250,000 servers.

    >>> graph("dcell,4,1").nodes["h19"]["ip"]
    '10.0.19.1'
    """
    from cellring.topologies.formats.export import to_networkx

    return to_networkx(shared_fabric(spec))


def info(
    spec: Spec,
    routing: Routing = "shortest",
    *,
    server: str | None = None,
    faults: int | None = None,
) -> Info:
    """Count a fabric's parts and measure its distances.

    Args:
        spec: The fabric, in any form that `fabric` takes.
        routing: What `mean_route` measures: any routing that `route` takes.
        server: The name or label of a server to describe as well.
        faults: Also find the worst diameter when up to this many switches or servers fail.

    Raises:
        InputError: The spec or server is not valid, the fabric has no such routing, or there are
            too many sets of faults to try.

    >>> round(info("dcell,4,2", "native")["mean_route"], 2)
    5.16
    """
    subject = shared_fabric(spec)
    routing = _fitting(routing, subject)
    shortest = metrics.shortest_lengths(subject)
    takes_fewest_hops = routing in ("shortest", "ecmp") and not subject.is_weighted
    if takes_fewest_hops or (routing == "native" and subject.native_is_shortest):
        routed = shortest
    else:
        routed = _route_lengths(subject, routing)
    measured_every_pair = shortest.longest is not None and shortest.sampled_pairs is None
    result: Info = {
        "spec": subject.spec,
        "servers": subject.servers,
        "switches": subject.switches,
        "cables": subject.cable_count,
        "connectivity": subject.connectivity,
        "diameter": subject.diameter or shortest.longest,
        "diameter_is_exact": subject.diameter is not None or measured_every_pair,
        "mean_distance": shortest.mean,
        "mean_route": routed.mean,
        "sampled_pairs": shortest.sampled_pairs or routed.sampled_pairs,
    }
    _add_family_facts(result, subject)
    if faults is not None:
        result["switch_fault_diameter"] = metrics.fault_diameter(
            subject, faults, servers_fail=False
        )
        result["fault_diameter"] = metrics.fault_diameter(subject, faults, servers_fail=True)
    if server is not None:
        result["server"] = _server_info(subject, subject.server(server))
    return result


def _fitting(routing: Any, subject: Fabric) -> str:
    """The routing as the planner takes it, unless it does not apply to the fabric."""
    policy = Policy(routing)
    policy.require_fit(subject)
    return policy.routing


def _add_family_facts(result: FamilyFacts, subject: Fabric) -> None:
    result.update(subject.facts())


def _server_info(subject: Fabric, server: int) -> ServerInfo:
    far_ends = [subject.name(server), *map(subject.bridge, subject.attached(server))]
    return {
        "name": subject.name(server),
        "label": subject.label(server),
        "ip": subject.ip(server) if subject.has_ip(server) else None,
        "mac": subject.mac(server) if subject.has_ip(server) else None,
        "bridge": subject.bridge(server),
        "dpid": subject.dpid(server),
        "cabled_to": subject.names(subject.attached(server)),
        "ports": {str(port): far for port, far in enumerate(far_ends, HOST_PORT)},
        **subject.facts_about(server),
    }


def _route_lengths(subject: Fabric, routing: str) -> metrics.Lengths:
    network = Network(subject)
    if isinstance(routing, OwnRouting):
        by_pair = single_route.own_routes(network, routing).values()
        hops = [fmean(map(len, routes)) - 1 for routes in by_pair]
        return metrics.Lengths(fmean(hops), int(max(hops)))
    if routing != "multipath" and subject.servers <= metrics.MAX_EXACT:
        from cellring.controller.planning.all_routes import Router
        from cellring.controller.planning.next_hops import route_lengths

        table = Router(subject, Policy(routing)).routes(network).next_hops
        return metrics.lengths_in(route_lengths(table)[: subject.servers, : subject.servers])

    def mean_hops(source: int, target: int) -> float:
        if routing != "multipath":
            return len(single_route.route(network, source, target, routing) or ()) - 1
        paths = single_route.multipath_routes(network, source, target)
        return sum(map(len, paths)) / len(paths) - 1

    return metrics.sampled_lengths(subject, mean_hops)


def route(
    spec: Spec, source: str, target: str, routing: Routing = "shortest", *, fail: Iterable[str] = ()
) -> list[str] | None:
    """The route that a packet takes once the controller has planned for the faults.

    Args:
        spec: The fabric, in any form that `fabric` takes.
        source: The name or label of the server that sends.
        target: That of the server that receives.
        routing: `"shortest"`, the family's own `"native"`, `"multipath"`, `"ecmp"`, or your own
            function, itself or as `"FILE.py:NAME"`. Of several routes, this gives one.
        fail: The cables, servers, switches or patterns that have failed.

    Returns:
        The names of the servers and routing switches on the way, ends included, or None if the
        faults leave no way.

    Raises:
        InputError: The spec or a name is not valid, or the fabric has no such routing.

    >>> route("dcell,4,1", "0.0", "4.3")
    ['h0', 'h3', 'h16', 'h19']
    """
    network = Network.without(shared_fabric(spec), fail)
    subject = network.fabric
    routing = _fitting(routing, subject)
    path = single_route.route(network, subject.server(source), subject.server(target), routing)
    return subject.names(path) if path else None


def disjoint_routes(
    spec: Spec, source: str, target: str, *, fail: Iterable[str] = ()
) -> list[list[str]]:
    """As many routes as there are that share no cable and no relay, shortest first.

    They come from the family's own construction if that is intact, and otherwise from Ford and
    Fulkerson's augmenting paths.

    Args:
        spec: The fabric, in any form that `fabric` takes.
        source: The name or label of one server.
        target: That of another.
        fail: The cables, servers, switches or patterns that have failed.

    Raises:
        InputError: The spec or a name is not valid, or the two ends are the same server.

    >>> disjoint_routes("hypercube,2", "00", "11")
    [['h0', 'h1', 'h3'], ['h0', 'h2', 'h3']]
    """
    network = Network.without(shared_fabric(spec), fail)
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
) -> RingResult:
    """The broadcast ring, or with `ends` a Hamiltonian path between them.

    The ring is a Hamiltonian cycle if one is found, else a Hamiltonian path, else a closed walk.
    It starts from the family's own construction, which Pósa rotations then mend round the faults.

    Args:
        spec: The fabric, in any form that `fabric` takes.
        ends: The names or labels of the path's first and last server.
        fail: The cables, servers, switches or patterns that have failed.
        fail_hops: Hops such as `"h0-h1"` that have failed by themselves, as edges do in the papers.
        count: How many rings to give, from 1 to 8. Those after the first are `other_rings`.
        seconds: About how long to search before `hamiltonian` is `"undecided"`.

    Returns:
        The ring's `kind`, `order` and `hops`. With `ends` or `fail_hops`, `kind` is None unless
        the Hamiltonian path or cycle was found.

    Raises:
        InputError: The spec or a name is not valid, the fabric is too large, or several rings
            are asked of a fabric that has no cycle.

    >>> [ring("hypercube,4", fail=["0101"])[key] for key in ("kind", "hamiltonian")]
    ['path', 'impossible']
    """
    network = Network.without(shared_fabric(spec), fail)
    subject = network.fabric
    policy = Policy(broadcast=f"rings={count}")
    lost_hops = {_hop(subject, name) for name in listed(fail_hops)}
    end_servers = (subject.server(ends[0]), subject.server(ends[1])) if ends else None

    # The controller's rings know nothing of given ends or of hops that fail by themselves.
    found = [] if ends or lost_hops else rings.rings(network, 0, policy.rings)
    if found and found[0].kind == "cycle":
        answer = Answer(found[0].order)
    else:
        answer = rings.decide(network, end_servers, lost_hops, seconds)
        if answer.order:
            found = [Ring("path" if ends else "cycle", answer.order), *found[1:]]

    described = describe_rings(network, found)
    result: RingResult = {
        "kind": described["kind"],
        "order": described["order"],
        "hops": described["hops"],
        "other_parts": described["other_parts"],
        "isolated": described["isolated"],
        "hamiltonian": "undecided",
        "reason": answer.impossible,
    }
    if answer.order:
        result["hamiltonian"] = "found"
    elif answer.impossible:
        result["hamiltonian"] = "impossible"
    if policy.rings > 1:
        ring_sets = (
            rings.rings(network, number, policy.rings) for number in range(1, policy.rings)
        )
        result["other_rings"] = [describe_ring(subject, each[0]) for each in ring_sets if each]
    return result


def _hop(subject: Fabric, name: str) -> tuple[int, int]:
    one, other = subject.ends(name)
    if not subject.holds_routes(one) or other not in Network(subject).neighbours(one):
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

    Args:
        spec: The fabric, in any form that `fabric` takes.
        folder: Where to write `<bridge>.flows` and `<bridge>.groups`.
        fail: The cables, servers, switches or patterns that the rules are to avoid.
        overwrite: Whether to replace rule files that are already there.
        **policy: `routing`, `broadcast` and `protection`, as for a lab.

    Raises:
        InputError: The spec, a name or the policy is not valid, the fabric has more than 4,096
            servers, or the folder already holds rules.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     count = write_rules("hypercube,1", folder)
    ...     sorted(file.name for file in Path(folder).glob("s0.*"))
    ['s0.flows', 's0.groups']
    """
    from cellring.controller.pipeline.compiler import Compiler
    from cellring.controller.updates.versions import each_loadable
    from cellring.rules.folder import write_rule_files

    network = Network.without(shared_fabric(spec), fail)
    with collector_paused():
        all_rules = each_loadable(Compiler(network.fabric, Policy(**policy)), network.cut)
        return write_rule_files(network.fabric, all_rules, Path(folder), overwrite)
