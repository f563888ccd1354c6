"""How much work a fabric makes for the verifier, which grows with the square of a node's degree."""

from cellring.errors import InputError
from cellring.topologies import Fabric

MAX_TURNS = 3_000_000  # each takes up to 1 kB


def turns(fabric: Fabric) -> int:
    """The ways to come to a router by one hop and leave it by another, or by the same.

    >>> from cellring.topologies import parse_spec
    >>> turns(parse_spec("hypercube,3"))
    72
    """
    return sum(len(neighbours) ** 2 for neighbours in fabric.adjacency)


def require_few_turns(fabric: Fabric) -> None:
    """Raise `InputError` if checking all the fabric's packets would take too much memory."""
    if turns(fabric) <= MAX_TURNS:
        return
    busiest = max(range(fabric.routers), key=lambda router: len(fabric.adjacency[router]))
    raise InputError(
        f"{fabric.spec} is too densely joined to verify: it has {turns(fabric):,} ways into and "
        f"out of a node, and the limit is {MAX_TURNS:,}. {fabric.name(busiest)} has "
        f"{len(fabric.adjacency[busiest]):,} neighbours: choose a smaller size"
    )
