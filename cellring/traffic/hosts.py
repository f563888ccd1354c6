"""What test traffic needs of a lab."""

import socket
from collections.abc import Mapping
from typing import Protocol

from cellring.topologies import Fabric
from cellring.topologies.model.cable_settings import CableSettings


class Hosts(Protocol):
    """A network on whose hosts sockets can be opened."""

    @property
    def fabric(self) -> Fabric: ...

    def socket(self, node: str, family: int = ...) -> socket.socket: ...


class Settings(Protocol):
    """The options of a lab that decide how long a packet can take."""

    @property
    def has_other_controller(self) -> bool: ...


class RunningLab(Hosts, Protocol):
    """Hosts that can also run programs, on cables that can be watched."""

    @property
    def options(self) -> Settings: ...

    def socket(self, node: str, family: int = ..., kind: int = ...) -> socket.socket: ...

    def settings_in_use(self) -> set[CableSettings]: ...

    def cable_load(self) -> Mapping[str, tuple[int, int]]: ...

    def forget_cached_flows(self) -> None: ...

    def command(self, node: str, *arguments: str) -> list[str]: ...
