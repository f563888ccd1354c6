"""What a study can ask. Shell completion reads this, so it must stay quick to import."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from cellring.errors import unknown
from cellring.topologies import Fabric

if TYPE_CHECKING:
    from cellring.studies.sampling import Measure

QUESTIONS = {
    "cycles": "how often a Hamiltonian cycle survives",
    "routing": "pairs delivered, path length and stretch",
    "broadcast": "the cost, depth and reach of each broadcast mode",
}
"""Each has a module of the same name in this package, with a `prepare` function."""


def load_question(question: str) -> Callable[[Fabric], "Measure"]:
    """The function that prepares to measure a fabric. Raises `InputError` for an unknown name."""
    if question not in QUESTIONS:
        raise unknown("question", question, QUESTIONS)
    prepare: Callable[[Fabric], Measure] = import_module(f"{__package__}.{question}").prepare
    return prepare
