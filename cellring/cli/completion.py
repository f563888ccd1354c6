"""What the shell offers for an argument's value."""

from collections.abc import Callable, Iterable
from glob import escape, glob

from cellring.topologies.spec import FAMILIES


def among(choices: Iterable[str]) -> Callable[[], list[str]]:
    offered = list(choices)
    return lambda: offered


def specs(incomplete: str) -> list[str]:
    """An example of each family, and files. The shell keeps those that begin as typed."""
    files = glob(f"{escape(incomplete)}*")  # noqa: PTH207
    return [*(family.example for family in FAMILIES.values()), *sorted(files)]
