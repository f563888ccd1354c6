"""Commands about a fabric itself, which need no lab and no root."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from cellring import queries, units
from cellring.cli.arguments import Failed, Json, Options, Source, Spec, Target, load, takes_options
from cellring.cli.output import note, print_facts, print_json
from cellring.errors import InputError, escape_controls
from cellring.topologies import Fabric, Network
from cellring.topologies.formats.file_spec import FileSpec
from cellring.topologies.own_families import names_code
from cellring.topologies.spec import names_a_file

commands = Typer()

TOO_LARGE = "too large to search"


@commands.command()
@takes_options(["routing"])
def info(
    spec: Spec,
    *,
    options: Options,
    server: Annotated[str | None, Option(metavar="A", help="Also describe this server.")] = None,
    faults: Annotated[
        int | None, Option(metavar="F", min=0, help="Also find the worst diameter with F faults.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Count a fabric's parts and measure its distances.

    \b
    Example:
      cellring info dcell,4,2 --routing native
    """
    result = queries.info(load(spec), **options, server=server, faults=faults)
    if as_json:
        print_json(result)
    else:
        _print_info(result)


def _print_info(result: queries.Info) -> None:
    facts = {**result, **result.get("server", {})}
    for not_shown in ("sampled_pairs", "diameter_is_exact", "server"):
        facts.pop(not_shown, None)
    facts["mean_distance"] = _mean_text(result["mean_distance"], result["sampled_pairs"])
    facts["mean_route"] = _mean_text(result["mean_route"], result["sampled_pairs"])
    if result["diameter"] is None:
        facts["diameter"] = TOO_LARGE
    elif not result["diameter_is_exact"]:
        facts["diameter"] = f"at least {result['diameter']}"
    if server := result.get("server"):
        facts["dpid"] = f"{server['dpid']} ({server['dpid']:016x})"
        facts["ports"] = ", ".join(f"{port} to {far}" for port, far in server["ports"].items())
        if server["ip"] is None:
            facts["ip"] = facts["mac"] = "none: 10.0.0.0/8 is too small for this fabric"
    print_facts({name.replace("_", " "): _fact_text(value) for name, value in facts.items()})


def _mean_text(mean: float | None, sampled_pairs: int | None) -> str:
    if mean is None:
        return TOO_LARGE
    if sampled_pairs:
        return f"{mean:.2f} (sampled: {sampled_pairs:,} pairs)"
    return f"{mean:.2f}"


def _fact_text(value: object) -> str:
    if value is None:
        return "disconnected"  # only a fault diameter can still be None
    if isinstance(value, list):
        return " ".join(value) or "none"
    if isinstance(value, int):
        return f"{value:,}"
    return escape_controls(str(value))


@commands.command()
def export(
    spec: Spec,
    output: Annotated[
        Path, Option("-o", "--output", metavar="F.graphml", help="A .graphml, .dot or .json.")
    ],
) -> None:
    """Write the cabling as GraphML, DOT or node-link JSON.

    \b
    Example:
      cellring export dcell,4,1 -o dcell.graphml
    """
    fabric = load(spec)
    if names_a_file(spec) and output.resolve() == FileSpec.parse(spec).path.resolve():
        raise InputError(f"{output} is the file being read: write to another")

    from cellring.topologies.formats.export import write_graph

    write_graph(fabric, output)
    note(escape_controls(f"wrote {output}"))


@commands.command()
@takes_options(["routing"])
def draw(
    spec: Spec,
    output: Annotated[
        Path, Option("-o", "--output", metavar="F.svg", help="An .svg, .png or .pdf.")
    ],
    with_ring: Annotated[bool, Option("--ring", help="Show the broadcast ring.")] = False,
    ends: Annotated[
        tuple[str, str] | None, Option("--route", metavar="A B", help="Show this route.")
    ] = None,
    *,
    options: Options,
    failed: Failed = None,
) -> None:
    """Draw a fabric as its paper does.

    \b
    Example:
      cellring draw dcell,4,1 --ring --route 0.0 4.3 --fail h3-h16 -o dcell.svg
    """
    network = Network.without(load(spec), failed or ())
    fabric = network.fabric
    if output.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise InputError(f"cannot draw to {output}: name an .svg, .png or .pdf file")

    from cellring.controller.planning.rings import rings
    from cellring.pictures.fabric import draw_fabric
    from cellring.pictures.layout import layout_of, names_along
    from cellring.pictures.scene import Route, State, failures, scene_of

    scene = scene_of(layout_of(fabric))
    components = [each for name in failed or () for each in fabric.components(name)]
    state = State(faults=failures(map(fabric.component_name, components)))
    if with_ring:
        state["rings"] = [names_along(network, each.steps()) for each in rings(network)]
    if ends:
        path = queries.route(fabric, *ends, **options, fail=failed or ())
        if path is None:
            raise InputError(
                f"the faults cut {ends[0]} off from {ends[1]}: there is no route to draw"
            )
        routers = [fabric.node(name) for name in path]
        passed = names_along(network, pairwise(routers))
        state["paths"] = [Route(name=" to ".join(ends), nodes=passed)]
    draw_fabric(scene, state).savefig(output, dpi=150, bbox_inches="tight")
    note(escape_controls(f"wrote {output}"))


@commands.command()
@takes_options(["routing"])
def route(
    spec: Spec,
    source: Source,
    target: Target,
    *,
    options: Options,
    failed: Failed = None,
    disjoint: Annotated[
        bool, Option("--disjoint", help="Show routes that share no cable or relay.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show the servers that a packet passes from A to B. Exits 1 if there is no way.

    \b
    Example:
      cellring route dcell,4,1 0.0 4.3 --fail h3-h16
    """
    fabric, fail = load(spec), failed or ()
    if disjoint:
        paths = queries.disjoint_routes(fabric, source, target, fail=fail)
    else:
        path = queries.route(fabric, source, target, **options, fail=fail)
        paths = [path] if path else []

    if not as_json:
        for each in paths:
            hops = len(each) - 1
            print(f"{' '.join(each)}  ({hops} {'hop' if hops == 1 else 'hops'})")
            _print_labels(spec, fabric, each)
    elif disjoint:
        print_json({"paths": paths})
    elif paths:
        print_json({"path": paths[0], "hops": len(paths[0]) - 1})
    else:
        print_json({"path": None, "hops": None})
    if not paths:
        note(escape_controls(f"no route: the faults cut {source} off from {target}"))
        raise Exit(1)


@commands.command()
def ring(
    spec: Spec,
    first: Annotated[str | None, Option("--from", metavar="A", help="Start a path here.")] = None,
    last: Annotated[str | None, Option("--to", metavar="B", help="End it here.")] = None,
    failed: Failed = None,
    failed_hops: Annotated[
        list[str] | None,
        Option("--fail-hop", metavar="A-B", help="A lost edge, in the papers' model. May repeat."),
    ] = None,
    count: Annotated[int, Option("--rings", metavar="K", help="Show K rings.")] = 1,
    limit: Annotated[str, Option("--time", metavar="TIME", help="How long to search.")] = "5s",
    as_json: Json = False,
) -> None:
    """Show the order in which a broadcast visits the servers.

    That is a Hamiltonian cycle if one is found, else a Hamiltonian path, else a closed walk.
    With --from and --to it is a Hamiltonian path between those servers, or exit status 1.

    \b
    Example:
      cellring ring hypercube,4 --fail 0000-0001
    """
    if (first is None) != (last is None):
        raise InputError("a path needs both ends: give --from and --to")
    ends = None if first is None or last is None else (first, last)
    fabric = load(spec)
    result = queries.ring(
        fabric,
        ends,
        fail=failed or (),
        fail_hops=failed_hops or (),
        count=count,
        seconds=units.seconds(limit),
    )
    if as_json:
        print_json(result)
    else:
        _print_rings(spec, fabric, result, wanted="such path" if ends else "cycle")
    if result["kind"] is None:
        raise Exit(1)


def _print_rings(spec: str, fabric: Fabric, result: queries.RingResult, wanted: str) -> None:
    for each in (result, *result["other_parts"], *result.get("other_rings", [])):
        if each["kind"]:
            print(f"{each['kind']} of {each['hops']:,} hops: {' '.join(each['order'])}")
            _print_labels(spec, fabric, each["order"])
    if result["isolated"]:
        print(f"left out, with no cable: {' '.join(result['isolated'])}")
    if result["hamiltonian"] == "impossible":
        print(f"no {wanted} exists; {result['reason']}")
    elif result["hamiltonian"] == "undecided":
        print(f"no {wanted} found in the time allowed, but one may exist: try a longer --time")


def _print_labels(spec: str, fabric: Fabric, names: list[str]) -> None:
    """People know the nodes of their own graphs by the labels that they gave them."""
    if not names_a_file(spec) and not names_code(spec):
        return
    labels = [fabric.node_label(fabric.node(name)) for name in names]
    if labels != names:
        print(f"  {' > '.join(labels)}")
