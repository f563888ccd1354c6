"""Commands for what only hypercubes have."""

import re
from typing import Annotated

from typer import Argument, Typer

from cellring.cli.arguments import Json
from cellring.cli.output import print_facts, print_json
from cellring.errors import InputError
from cellring.topologies.hypercube import Hypercube, automorphism, embed_grid
from cellring.topologies.model.fabric import MAX_WIRED

commands = Typer()


@commands.command()
def embed(
    shape: Annotated[str, Argument(metavar="SIDES", help="The mesh or torus, such as 4x8.")],
    as_json: Json = False,
) -> None:
    """Place a mesh in a hypercube by Gray code. Even sides wrap round, as a torus.

    \b
    Example:
      cellring embed 4x4
    """
    if not re.fullmatch(r"[0-9]{1,9}(x[0-9]{1,9})*", shape.lower()):
        raise InputError(f"{shape!r} is not a mesh: write its sides like 4x8")
    sides = [int(side) for side in shape.lower().split("x")]
    dimension, servers = embed_grid(sides)
    cube = Hypercube(dimension)
    points = {",".join(map(str, point)): cube.label(server) for point, server in servers.items()}
    if as_json:
        wraps = [side % 2 == 0 for side in sides]
        print_json({"spec": cube.spec, "wraps": wraps, "points": points})
    else:
        print_facts({"fabric": cube.spec, **points})


@commands.command("automorphism")
def relabel(
    one: Annotated[str, Argument(metavar="X", help="A hypercube label, or a cable: 000-001.")],
    other: Annotated[str, Argument(metavar="Y", help="Where it should go.")],
    as_json: Json = False,
) -> None:
    """Relabel a hypercube so that a server or cable X becomes Y.

    \b
    Example:
      cellring automorphism 000-001 110-100
    """
    cube = Hypercube(len(one.partition("-")[0]))
    cube.require_at_most(MAX_WIRED, "a listing of every server")
    before = [cube.server(name) for name in one.split("-")]
    after = [cube.server(name) for name in other.split("-")]
    image = automorphism(cube.n, before, after)
    labels = {cube.label(server): cube.label(image(server)) for server in range(cube.servers)}
    if as_json:
        print_json({"map": labels})
    else:
        print_facts(labels)
