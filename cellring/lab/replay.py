"""Sends a verifier's example through a lab as a real frame, and compares what happens."""

import os
import selectors
import socket
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple, Protocol

from cellring.lab.options import LabOptions
from cellring.lab.requests import FaultRecord
from cellring.topologies import Fabric
from cellring.traffic.frames import frame
from cellring.traffic.sockets import close_all, prepare_to_receive
from cellring.verifier.conditions import Conditions
from cellring.verifier.faults import FaultBudget
from cellring.verifier.model import Model
from cellring.verifier.packet_text import read_packet
from cellring.verifier.packets import PacketSpace
from cellring.verifier.results import Replay, Violation
from cellring.verifier.simulator import Simulation, Simulator

ATTEMPTS = 3  # bridges take a moment to act on a new fault
PATIENCE, QUIET = 2.0, 0.2
"""Seconds to wait for the copies that are expected, and then for any that are not."""

_EVERY_PROTOCOL = 3
_MARK_BYTES = 18
_ROOM_FOR_TAGS = 16  # bytes; an ICMP error that quotes the frame is longer still
_LAPS = 3


class _Lab(Protocol):
    options: LabOptions

    @property
    def fabric(self) -> Fabric: ...
    def faults(self) -> FaultRecord: ...
    def fail(self, *names: str, silent: bool = False) -> float: ...
    def restore(self, *names: str) -> float: ...
    def wait_settled(self) -> object: ...
    def socket(self, node: str, family: int, kind: int) -> socket.socket: ...


class _Tap(NamedTuple):
    """Where frames come in: at a server's host, or at a node's bridge from the node `far`."""

    node: int
    far: int | None = None


class _Prediction(NamedTuple):
    frames: Counter[_Tap]
    loop: _Tap | None
    """A place that the frame passes without end."""

    def fits(self, seen: Counter[_Tap]) -> bool:
        return seen[self.loop] >= _LAPS if self.loop else seen == self.frames


def replayed(lab: _Lab, model: Model, violation: Violation) -> Replay:
    """Send the example under its faults, and then put the lab back as it was.

    The bridges agree if each host, and each cable that the verifier expects to be used, carries
    as many copies as it predicts. Where a hash has a choice, any of its options will do.
    """
    fabric = model.fabric
    if "match" not in violation or violation["kind"] == "undecided":
        return {"agreed": None, "seen": "not sent, since the verifier predicts nothing"}
    kind = read_packet(violation["match"], broadcast="nw_dst" in violation["match"])
    source = fabric.server(violation["from"])
    space = PacketSpace(
        fabric, kind, [source], [fabric.server(violation["to"] or violation["from"])]
    )
    faults = frozenset(each for name in violation["failures"] for each in fabric.components(name))
    simulator = Simulator(model, space)
    start = simulator.first_arrival(source)
    tries = simulator.simulate_all(start, space.everything, FaultBudget(), given=Conditions(faults))
    predictions = [_predicted(simulation) for _, _, simulation in tries]
    may_loop = any(each.loop for each in predictions)

    with ExitStack() as undo:
        if faults or may_loop:
            undo.enter_context(_without_controller(lab))
        undo.enter_context(_failed(lab, violation["failures"]))
        if may_loop:
            undo.callback(_empty_the_cables, lab)
        seen = _seen(lab, source, space.as_sent.bits, predictions)
    fitting = [each for each in predictions if each.fits(seen)]
    if any(each.loop for each in fitting):
        return {"agreed": True, "seen": "it went round and round"}
    hosts = [f"{fabric.name(at.node)} got {n}" for at, n in seen.items() if at.far is None]
    crossings = sum(count for tap, count in seen.items() if tap.far is not None)
    in_words = f"it crossed {crossings} cable(s), and {', '.join(hosts) or 'no host got it'}"
    if fitting and len(fitting) < len(predictions):
        return {"agreed": True, "seen": f"{in_words}; that is one of the ways that it may hash"}
    return {"agreed": bool(fitting), "seen": in_words}


def _predicted(simulation: Simulation) -> _Prediction:
    def way_in(nodes: list[int]) -> _Tap:
        return _Tap(nodes[-1], nodes[-2])

    frames = Counter(_Tap(visit.arrival.node) for visit, _ in simulation.deliveries)
    frames.update(way_in(visit.nodes()) for visit, _ in simulation.steps if visit.previous)
    return _Prediction(frames, way_in(simulation.loops[0].nodes()) if simulation.loops else None)


def _seen(lab: _Lab, source: int, header: int, predictions: list[_Prediction]) -> Counter[_Tap]:
    taps = {_Tap(server) for server in range(lab.fabric.servers)}
    for each in predictions:
        taps.update(each.frames, [each.loop] if each.loop else [])
    sockets: dict[_Tap, socket.socket] = {}
    try:
        with selectors.DefaultSelector() as selector:
            for tap in taps:
                sockets[tap] = _open(lab, tap)
                selector.register(sockets[tap], selectors.EVENT_READ, tap)
            for _ in range(ATTEMPTS):
                sent = frame(header, os.urandom(_MARK_BYTES))
                sockets[_Tap(source)].send(sent)
                seen = _listen(selector, sent, predictions)
                if any(each.fits(seen) for each in predictions):
                    break
            return seen
    finally:
        close_all(sockets.values())


def _open(lab: _Lab, tap: _Tap) -> socket.socket:
    fabric = lab.fabric
    if tap.far is None:
        owner, interface = fabric.host(tap.node), fabric.host_interface(tap.node)
    else:
        owner, interface = fabric.bridge(tap.node), fabric.interface(tap.node, tap.far)
    opened = lab.socket(owner, socket.AF_PACKET, socket.SOCK_RAW)
    prepare_to_receive(opened)
    opened.bind((interface, _EVERY_PROTOCOL))
    return opened


def _listen(
    selector: selectors.BaseSelector, sent: bytes, predictions: list[_Prediction]
) -> Counter[_Tap]:
    seen: Counter[_Tap] = Counter()
    deadline = time.monotonic() + PATIENCE
    while (left := deadline - time.monotonic()) > 0:
        if any(each.fits(seen) for each in predictions):
            deadline = min(deadline, time.monotonic() + QUIET)
        for key, _ in selector.select(min(left, QUIET)):
            assert isinstance(key.fileobj, socket.socket)
            try:
                data, (_, _, direction, *_) = key.fileobj.recvfrom(2_048)
            except OSError:  # its interface is down
                continue
            is_ours = data.endswith(sent[-_MARK_BYTES:]) and len(data) <= len(sent) + _ROOM_FOR_TAGS
            if is_ours and direction != socket.PACKET_OUTGOING:
                seen[key.data] += 1
    return seen


@contextmanager
def _failed(lab: _Lab, names: Sequence[str]) -> Iterator[None]:
    """Restoring a node would also mend its cables, so whatever had failed is failed again."""
    if not names:
        yield
        return
    before = lab.faults()
    try:
        lab.fail(*names)
        yield
    finally:
        lab.restore(*names)
        after = lab.faults()
        if mended := before.failed - after.failed:
            lab.fail(*map(lab.fabric.component_name, mended))
        if mended := before.silenced - after.silenced:
            lab.fail(*map(lab.fabric.component_name, mended), silent=True)


@contextmanager
def _without_controller(lab: _Lab) -> Iterator[None]:
    """It would repair the faults, and so change the rules that were verified."""
    is_running = lab.options.has_controller and not lab.faults().controller_is_stopped
    with _failed(lab, ["controller"] if is_running else []):
        yield
    if is_running:
        lab.wait_settled()


def _empty_the_cables(lab: _Lab) -> None:
    """A frame in a loop goes on until the loop is broken."""
    with _failed(lab, [*map(lab.fabric.cable_name, lab.fabric.cables)]):
        time.sleep(QUIET)
