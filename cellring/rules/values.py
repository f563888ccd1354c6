"""OpenFlow rules as plain values that can be compared, and the difference between two sets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

IN_PORT = 0xFFFFFFF8
COOKIE = 0xCE11
"""On every flow that cellring makes; any other flow on a bridge is a stray."""


class Term(NamedTuple):
    """A condition on one header field: its bits under `mask` equal `value`."""

    field: str
    value: int
    mask: int


class Match(NamedTuple):
    """What identifies a flow on a bridge."""

    table: int
    priority: int
    terms: tuple[Term, ...]

    @classmethod
    def of(cls, table: int, priority: int, *terms: Term) -> "Match":
        """In canonical form: one term for each field, in order of name.

        Terms for the same field are joined, so they must be about different bits of it.
        """
        merged: dict[str, Term] = {}
        for term in terms:
            if other := merged.get(term.field):
                term = Term(term.field, term.value | other.value, term.mask | other.mask)
            merged[term.field] = term
        return cls(table, priority, tuple(sorted(merged.values())))


class Bits(NamedTuple):
    """A run of bits in a header field, counted from its lowest."""

    field: str
    offset: int
    width: int

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.offset

    def equal(self, value: int) -> Term:
        return Term(self.field, value << self.offset, self.mask)

    def read(self, field_value: int) -> int:
        return (field_value & self.mask) >> self.offset


class Action:
    """An action or instruction. Those that the compiler never writes are in `foreign_actions`."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Output(Action):
    port: int


@dataclass(frozen=True, slots=True)
class ToGroup(Action):
    group: int


@dataclass(frozen=True, slots=True)
class Load(Action):
    bits: Bits
    value: int


@dataclass(frozen=True, slots=True)
class Move(Action):
    source: Bits
    target: Bits


class HashFunction(NamedTuple):
    """The arguments of `multipath` that decide which number a packet gets."""

    fields: str = "symmetric_l3l4+udp"
    basis: int = 0
    algorithm: str = "modulo_n"
    argument: int = 0


BY_ADDRESSES_AND_PORTS = HashFunction()


@dataclass(frozen=True, slots=True)
class Spread(Action):
    """Load a number below `count`, chosen by a hash of the packet's header.

    This is Open vSwitch's `multipath`. A select group would ignore UDP ports.
    """

    count: int
    bits: Bits
    hash_function: HashFunction = BY_ADDRESSES_AND_PORTS


@dataclass(frozen=True, slots=True)
class Resubmit(Action):
    table: int


@dataclass(frozen=True, slots=True)
class Goto(Action):
    table: int


Actions = tuple[Action, ...]
Flows = dict[Match, Actions]
"""Flow table entries. Here a flow is always such an entry, and a rule is a flow or a group."""

DROP: Actions = ()


@dataclass(frozen=True)
class Bucket:
    actions: Actions
    watch_port: int | None = None
    watch_group: int | None = None


GroupKind = Literal["all", "select", "indirect", "ff"]


@dataclass(frozen=True)
class Group:
    kind: GroupKind
    buckets: tuple[Bucket, ...]


@dataclass(frozen=True)
class Rules:
    """Everything on one bridge."""

    flows: Flows = field(default_factory=dict)
    groups: Mapping[int, Group] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.flows) + len(self.groups)


@dataclass(frozen=True)
class Change:
    """What to send to one bridge. None stands for absent."""

    flows: dict[Match, Actions | None]
    groups: dict[int, tuple[Group | None, Group | None]]
    """Each as (before, after), because adding and modifying a group are different commands."""

    def __len__(self) -> int:
        return len(self.flows) + len(self.groups)


def differing(old: Flows, new: Flows) -> dict[Match, Actions | None]:
    """The flows to write, and with None those to delete, to turn `old` into `new`."""
    if old is new:
        return {}
    if not old:
        return dict(new)
    return {match: new.get(match) for match, _ in old.items() ^ new.items()}


def differing_groups(
    old: Mapping[int, Group], new: Mapping[int, Group]
) -> dict[int, tuple[Group | None, Group | None]]:
    """Each group that differs, as (before, after), with None for absent."""
    if old is new:
        return {}
    return {
        number: (old.get(number), new.get(number))
        for number in {**new, **old}
        if old.get(number) != new.get(number)
    }
