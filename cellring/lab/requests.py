"""Everything that a client and a lab's keeper say to each other."""

import socket
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

from cellring.controller.report import ControllerReport
from cellring.lab.fault_names import Direction, Site
from cellring.lab.options import LabOptions
from cellring.lab.status import Snapshot
from cellring.topologies import Cable
from cellring.topologies.model.cable_settings import CableSettings

Reply = TypeVar("Reply")

CONTROLLER = "controller"
"""Its name among the things that can fail."""
EVERYTHING = "all"
"""For `Restore`: every fault, and every change made by hand."""


class Description(NamedTuple):
    """What a lab is."""

    name: str
    packed_fabric: bytes
    """For `parcel.unpack`."""
    options: LabOptions
    folder: str
    """Where it was started, and so where its rules and app are looked for."""
    neighbour_limit: int
    """How many ARP entries the machine lets all its namespaces have between them."""


class GatewayOrders(NamedTuple):
    """The first thing that the gateway is sent."""

    lab_name: str
    controller: tuple[str, int] | None
    listeners: dict[int, int]
    """For each inherited listening socket, by descriptor, the app's port that it leads to."""


class BridgeDump(NamedTuple):
    """A bridge's flows and groups as `ovs-ofctl` prints them, and each port's OFPPC bits."""

    flows: str
    groups: str
    port_config: dict[int, int]


class Load(NamedTuple):
    frames: int
    bytes: int


class Strain(NamedTuple):
    """Of one Open vSwitch daemon, since it started."""

    processor_seconds: float
    dropped: int
    """Frames that reached its ports faster than it could take them in."""


class Degradation(NamedTuple):
    site: Site
    settings: CableSettings


class FaultRecord(NamedTuple):
    """What has been failed and not yet restored. Nodes and cables are given by number."""

    failed: frozenset[int | Cable]
    silenced: frozenset[int | Cable]
    controller_is_stopped: bool
    one_way: frozenset[Direction] = frozenset()
    degraded: tuple[Degradation, ...] = ()
    """Oldest first."""

    @property
    def components(self) -> frozenset[int | Cable]:
        """What cannot be used. That includes a cable that works only one way."""
        return self.failed | self.silenced | {way.cable for way in self.one_way}


class Request(Generic[Reply]):
    time_limit: ClassVar[float] = 30.0
    """Seconds that a client waits for the reply. Those that touch every bridge allow more."""


class Describe(Request[Description]):
    pass


class GetBusyReport(Request[ControllerReport | None]):
    """The controller's report while it is at work, and otherwise None. Cheap enough to poll."""


@dataclass(frozen=True)
class TakeSnapshot(Request[Snapshot]):
    read_bridges: bool
    time_limit = 120.0


@dataclass(frozen=True)
class DumpBridges(Request[list[BridgeDump]]):
    nodes: list[int]
    time_limit = 600.0


class GetFaults(Request[FaultRecord]):
    pass


class GetStrain(Request[dict[str, Strain]]):
    time_limit = 120.0


class ForgetCachedFlows(Request[None]):
    time_limit = 120.0


class GetCableSettings(Request[set[CableSettings]]):
    """All the different settings that cables have now."""


class GetCableLoad(Request[dict[str, Load]]):
    pass


@dataclass(frozen=True)
class Fail(Request[float]):
    """The reply is the `time.monotonic()` of it."""

    names: list[str]
    silent: bool
    time_limit = 120.0


@dataclass(frozen=True)
class Degrade(Request[float]):
    """The reply is the `time.monotonic()` of it."""

    names: list[str]
    settings: CableSettings
    time_limit = 120.0


@dataclass(frozen=True)
class Restore(Request[float]):
    """The reply is the `time.monotonic()` of it."""

    names: list[str]
    time_limit = 600.0


@dataclass(frozen=True)
class GetCommandPrefix(Request[list[str]]):
    """What to put before a command, within the lab, to run it on a node."""

    node: str
    folder: str


@dataclass(frozen=True)
class OpenSocket(Request[socket.socket]):
    node: str
    family: int
    kind: int


class OpenControllerSocket(Request[socket.socket]):
    """A TCP socket beside the controller, whatever the nodes are called."""


@dataclass(frozen=True)
class ReadLog(Request[tuple[bytes, int]]):
    """What the controller has written after this offset, and the offset of its end."""

    offset: int


class FinishStart(Request[None]):
    """The bridges have connected to their controller."""


class ShowPrompt(Request[None]):
    pass
