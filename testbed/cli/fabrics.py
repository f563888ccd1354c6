"""Commands that need no lab and no root."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from testbed.cli.arguments import Failed, Json, Spec
from testbed.cli.output import note, print_facts, print_json
from topologies import InputError, Network, parse_spec

commands = Typer()


@commands.command()
def info(spec: Spec, as_json: Json = False) -> None:
    """Count a fabric's parts and measure its distances.

    \b
    Example:
      cellring info dcell,4,2
    """
    from topologies.metrics import shortest_lengths

    fabric = parse_spec(spec)
    shortest = shortest_lengths(fabric)
    result = {
        "spec": fabric.spec,
        "servers": fabric.servers,
        "switches": fabric.switches,
        "cables": fabric.cable_count,
        "connectivity": fabric.connectivity,
        "diameter": fabric.diameter or shortest.longest,
        "mean_distance": shortest.mean,
        "mean_route": shortest.mean,
        "sampled_pairs": shortest.sampled_pairs,
    }
    if as_json:
        return print_json(result)
    sampled = f" (sampled: {shortest.sampled_pairs:,} pairs)" if shortest.sampled_pairs else ""
    at_least = "at least " if sampled and not fabric.diameter else ""
    counts = ("servers", "switches", "cables", "connectivity")
    return print_facts(
        {
            **{name: f"{result[name]:,}" for name in counts},
            "diameter": f"{at_least}{result['diameter']} hops",
            "mean distance": f"{result['mean_distance']:.2f} hops{sampled}",
            "mean route": f"{result['mean_route']:.2f} hops{sampled}",
        }
    )


@commands.command()
def export(
    spec: Spec,
    output: Annotated[Path, Option("-o", "--output", metavar="F.graphml", help="Where to write.")],
) -> None:
    """Write the cabling as GraphML.

    \b
    Example:
      cellring export dcell,4,1 -o dcell.graphml
    """
    fabric = parse_spec(spec)
    if output.suffix.lower() != ".graphml":
        raise InputError(f"export writes GraphML: name the file {output.stem}.graphml")

    import networkx as nx

    from topologies.graph import to_networkx

    nx.write_graphml(to_networkx(fabric), output, named_key_ids=True)
    note(f"wrote {output}")


@commands.command()
def route(
    spec: Spec,
    source: Annotated[str, Argument(metavar="A", help="A server, by name or label.")],
    target: Annotated[str, Argument(metavar="B", help="Another.")],
    failed: Failed = None,
    as_json: Json = False,
) -> None:
    """Show the servers that a packet passes from A to B. Exits 1 if there is no way.

    \b
    Example:
      cellring route dcell,4,1 0.0 4.3 --fail h3-h16
    """
    from controller import routing

    network = Network.without(parse_spec(spec), failed or ())
    fabric = network.fabric
    path = routing.route(network, fabric.server(source), fabric.server(target))
    if as_json:
        print_json({"path": path and fabric.names(path), "hops": path and len(path) - 1})
    elif path:
        print(f"{' '.join(fabric.names(path))}  ({len(path) - 1} hops)")
    if path is None:
        note(f"no route: the faults cut {source} off from {target}")
        raise Exit(1)


@commands.command()
def ring(
    spec: Spec,
    first: Annotated[str | None, Option("--from", metavar="A", help="Start a path here.")] = None,
    last: Annotated[str | None, Option("--to", metavar="B", help="End it here.")] = None,
    failed: Failed = None,
    as_json: Json = False,
) -> None:
    """Show the order in which a broadcast visits the servers.

    That is a Hamiltonian cycle if one is found, else a Hamiltonian path, else a closed walk.
    With --from and --to it is a Hamiltonian path between those servers, or exit status 1.

    \b
    Example:
      cellring ring hypercube,4 --fail 0000-0001
    """
    from controller import rings
    from controller.status import describe_rings

    network = Network.without(parse_spec(spec), failed or ())
    fabric = network.fabric
    if first is None and last is None:
        found = rings.rings(network)
    elif first is None or last is None:
        raise InputError("a path needs both ends: give --from and --to")
    elif path := rings.path_between(network, fabric.server(first), fabric.server(last)):
        found = [path]
    else:
        note(f"found no Hamiltonian path from {first} to {last}")
        raise Exit(1)

    result = describe_rings(network, found)
    if as_json:
        return print_json(result)
    for each in (result, *result["other_parts"]):
        print(f"{each['kind']} of {each['hops']:,} hops: {' '.join(each['order'])}")
    if result["isolated"]:
        print(f"left out, with no cable: {' '.join(result['isolated'])}")
    return None
