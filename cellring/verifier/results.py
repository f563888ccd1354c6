"""The shapes of the verifier's results. They are plain dictionaries, ready for JSON."""

from typing import Literal, TypedDict

ViolationKind = Literal[
    "blackhole", "loop", "duplicate", "misdelivery", "altered", "leak", "bypass", "too long",
    "overlap", "undecided", "to controller",
]  # fmt: skip


class _Tagged(TypedDict, total=False):
    tag: dict[str, int]
    """The fields of cellring's tag as the packet comes in, if it has one."""


class Step(_Tagged):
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
    """For a broadcast, the steps of all its copies."""
    copies: dict[str, int]
    """How many copies each host gets."""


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


# The packets that a violation stands for: each of `packets`, from one server to each of `to`.
Affected = TypedDict(
    "Affected", {"from": str, "to": list[str], "packets": list[str], "failures": list[str]}
)


class Replay(TypedDict):
    """What a lab's bridges did with a violation's example."""

    agreed: bool | None
    """None if the real packet could not settle it."""
    seen: str


class Violation(_EveryViolation, _Endpoints, total=False):
    """One example of a fault in the rules, standing for all that have its kind and reason.

    One about rules, such as `overlap`, has `others`. One about a packet has `packet`, `match`,
    `from`, `to`, `bridges` and `affected`.
    """

    others: list[str]
    packet: str
    match: str
    """The example, as `trace --packet` takes it."""
    bridges: list[str]
    affected: list[Affected]
    intent: str
    """Where the entry that decides the example is written, if there is one."""
    replay: Replay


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
    complete: bool
    """Whether the violations list every packet that goes wrong."""
    to_controller: list[Violation]
    """Packets that arrive only if a controller sends them on. They do not fail the check."""
    not_modelled: list[str]
    """The rules that the verifier cannot follow, whether or not a packet reaches them."""
    warnings: list[str]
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


class Fate(TypedDict):
    fate: str
    path: list[str]


# Packets between two servers that fare differently, once `failures` have happened.
Change = TypedDict(
    "Change",
    {
        "from": str,
        "to": str,
        "packets": list[str],
        "failures": list[str],
        "before": list[Fate],
        "after": list[Fate],
    },
)


class Comparison(TypedDict):
    """How two sets of rules differ in what they do."""

    ok: bool
    changes: list[Change]
    undecided: list[Change]
    """Packets that reach something that is not modelled, by the same way under both."""
    failures: int
    of: str
    covered: list[str]
