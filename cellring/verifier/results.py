"""The shapes of the verifier's results. They are plain dictionaries, ready for JSON."""

from typing import Literal, TypedDict

ViolationKind = Literal[
    "blackhole", "loop", "duplicate", "misdelivery", "altered", "overlap", "not modelled"
]


class Step(TypedDict):
    """One bridge on a packet's way."""

    bridge: str
    in_port: int
    rules: list[str]
    """The flows and buckets that the packet used there, and the reason if it was dropped."""


class Trace(TypedDict):
    """The way of one packet."""

    delivered: bool
    ending: str
    path: list[str]
    """The servers that it passed."""
    nodes: list[str]
    """The servers and the switches."""
    steps: list[Step]


class _EveryViolation(TypedDict):
    kind: ViolationKind
    reason: str
    cases: int
    """How many violations of this kind and reason were found."""
    failures: list[str]
    """A smallest set of cut cables and dead nodes that shows it."""
    trace: list[Step]


# `from` is a keyword, so these keys cannot be written as a class.
_Endpoints = TypedDict("_Endpoints", {"from": str, "to": str | None}, total=False)


class Violation(_EveryViolation, _Endpoints, total=False):
    """One example of a fault in the rules, standing for all that have its kind and reason.

    `overlap` and `not modelled` are about rules, and have `others`. The remaining kinds are about
    a packet, and have `packet`, `from`, `to` and `bridges`.
    """

    others: list[str]
    packet: str
    bridges: list[str]


class Stretch(TypedDict):
    """Hops taken, divided by the fewest possible."""

    mean: float
    max: float


class RuleCounts(TypedDict):
    total: int
    most_on_a_bridge: int


class Verdict(TypedDict):
    """The result of a verification."""

    ok: bool
    violations: list[Violation]
    failures: int
    """The most faults at once that were asked for."""
    of: str
    """What may fail: "cables", "servers", "switches" or "any"."""
    covered: list[str]
    """The packets that were checked, in words."""
    partitions: list[list[str]]
    """Sets of faults that leave two live servers with no path, which no rules could help."""
    stretch: Stretch | None
    rules: RuleCounts
