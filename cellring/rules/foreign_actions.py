"""The actions and ports that other people's rules may use, beyond those in `values`."""

from dataclasses import dataclass

from cellring.rules.values import IN_PORT, Action, Actions, Bits

FLOOD, ALL, CONTROLLER, LOCAL = 0xFFFFFFFB, 0xFFFFFFFC, 0xFFFFFFFD, 0xFFFFFFFE
NAMED_PORTS = {
    "in_port": IN_PORT,
    "flood": FLOOD,
    "all": ALL,
    "controller": CONTROLLER,
    "local": LOCAL,
}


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
