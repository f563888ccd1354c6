"""The actions and ports that other people's rules may use, beyond those in `values`."""

from collections.abc import Iterator
from dataclasses import dataclass

from cellring.rules.values import IN_PORT, Action, Actions, Bits

TABLE, NORMAL = 0xFFFFFFF9, 0xFFFFFFFA
FLOOD, ALL, CONTROLLER, LOCAL = 0xFFFFFFFB, 0xFFFFFFFC, 0xFFFFFFFD, 0xFFFFFFFE
NAMED_PORTS = {
    "in_port": IN_PORT,
    "table": TABLE,
    "normal": NORMAL,
    "flood": FLOOD,
    "all": ALL,
    "controller": CONTROLLER,
    "local": LOCAL,
}
FIRST_RESERVED_PORT = 0xFF00
"""In OpenFlow 1.0's 16-bit numbering, which the `in_port` field keeps."""


def widened_port(port: int) -> int:
    """A 16-bit port number in OpenFlow 1.3's numbering, where the reserved ports have 32 bits."""
    return port | 0xFFFF0000 if FIRST_RESERVED_PORT <= port <= 0xFFFF else port


@dataclass(frozen=True, slots=True)
class OutputField(Action):
    """To the port whose number is in a field."""

    bits: Bits


@dataclass(frozen=True, slots=True)
class ResubmitAs(Action):
    """Look a table up (None: this one) as if the frame had come in by `port`."""

    port: int
    table: int | None


@dataclass(frozen=True, slots=True)
class PushVlan(Action):
    pass


@dataclass(frozen=True, slots=True)
class PopVlan(Action):
    pass


@dataclass(frozen=True, slots=True)
class PushMpls(Action):
    eth_type: int


@dataclass(frozen=True, slots=True)
class PopMpls(Action):
    eth_type: int


@dataclass(frozen=True, slots=True)
class DecTtl(Action):
    pass


@dataclass(frozen=True, slots=True)
class DecMplsTtl(Action):
    pass


@dataclass(frozen=True, slots=True)
class WriteActions(Action):
    actions: Actions


@dataclass(frozen=True, slots=True)
class ClearActions(Action):
    pass


@dataclass(frozen=True, slots=True)
class Clone(Action):
    """Run the actions on a copy of the packet."""

    actions: Actions


@dataclass(frozen=True, slots=True)
class Unmodelled(Action):
    """Stands for whatever the verifier cannot follow. A packet that reaches it is undecided."""

    what: str


def with_nested(actions: Actions) -> Iterator[Action]:
    """The actions, and those within `write_actions` and `clone`."""
    for action in actions:
        yield action
        if isinstance(action, WriteActions | Clone):
            yield from with_nested(action.actions)
