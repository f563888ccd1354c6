"""Really cuts and mends cables, and finds out which are dark, whoever cut them."""

import fcntl
import socket
import struct
from collections.abc import Callable, Iterable
from contextlib import suppress

from cellring.lab.inside.namespaces import entered, run
from cellring.topologies import Cable, Fabric
from cellring.topologies.model.fabric import HOST_PORT

_GET_FLAGS, _SET_FLAGS = 0x8913, 0x8914
_UP = 1
_DROP_ALL = "pfifo limit 0"
_REQUEST = struct.Struct("16sH22x")

Component = int | Cable


class Interface:
    """Switched by ioctl: starting `ip` would blur the moment of a fault by milliseconds."""

    def __init__(self, name: str, namespace: str, handle: socket.socket) -> None:
        self._name, self._namespace, self._handle = name, namespace, handle

    def is_up(self) -> bool:
        with suppress(OSError):  # someone may have deleted it
            return bool(self._ask(_GET_FLAGS) & _UP)
        return False

    def set_up(self, up: bool) -> None:
        self._ask(_SET_FLAGS, self._ask(_GET_FLAGS) & ~_UP | up)

    def set_queue(self, discipline: str | None) -> None:
        with entered(self._namespace):
            verb = "replace" if discipline else "delete"
            run("tc", "qdisc", verb, "dev", self._name, "root", *(discipline or "").split())

    def _ask(self, request: int, flags: int = 0) -> int:
        reply = fcntl.ioctl(self._handle, request, _REQUEST.pack(self._name.encode(), flags))
        return int(_REQUEST.unpack(reply)[1])


class Faults:
    """Faults add up: a cable stays dark for as long as it, or either of its ends, has failed."""

    def __init__(
        self, fabric: Fabric, namespace_of: Callable[[int], str], queue: str | None
    ) -> None:
        self._fabric, self._queue = fabric, queue
        self._failed: set[Component] = set()
        self._silent: set[Component] = set()
        handles = {}
        for namespace in set(map(namespace_of, fabric.nodes)):
            with entered(namespace):
                handles[namespace] = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)

        def interface(node: int, name: str) -> Interface:
            return Interface(name, namespace_of(node), handles[namespace_of(node)])

        self._ends = {
            (a, b): (interface(a, fabric.interface(a, b)), interface(b, fabric.interface(b, a)))
            for a, b in fabric.cables
        }
        self._to_host = [
            interface(server, f"{fabric.bridge(server)}-eth{HOST_PORT}")
            for server in range(fabric.servers)
        ]

    def fail(self, components: list[Component], silent: bool) -> None:
        if silent:
            self._set_silent(self._silent.union(components))
            return
        self._failed.update(components)
        for end in self._switched_off_by(components):
            end.set_up(False)

    def restore(self, components: list[Component]) -> None:
        self._set_silent(self._silent.difference(components))
        self._failed.difference_update(components)
        still_off = self._switched_off_by(self._failed)
        # Both ends, so that this also mends a cable that was taken down by hand.
        ends = [end for cable in self._fabric.cut_by(components) for end in self._ends[cable]]
        for end in (*self._switched_off_by(components), *ends):
            if end not in still_off:
                end.set_up(True)

    def dark(self) -> frozenset[Cable]:
        """The cables with no carrier."""
        return frozenset(
            cable
            for cable, (one, other) in self._ends.items()
            if not one.is_up() or not other.is_up()
        )

    def silenced(self) -> frozenset[Cable]:
        return self._fabric.cut_by(self._silent)

    def _switched_off_by(self, components: Iterable[Component]) -> list[Interface]:
        """A veth loses its carrier at both ends when either is down."""
        ends = []
        for component in components:
            if not isinstance(component, int):
                ends.append(self._ends[component][0])
                continue
            ends += [self._ends[c][c.index(component)] for c in self._fabric.cables_of(component)]
            ends += self._to_host[component : component + 1]
        return ends

    def _set_silent(self, components: set[Component]) -> None:
        before, self._silent = self.silenced(), components
        for cable in before ^ self.silenced():
            for end in self._ends[cable]:
                end.set_queue(self._queue if cable in before else _DROP_ALL)
