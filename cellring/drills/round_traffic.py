"""All the traffic of one round: its numbered packets and its TCP transfers."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from cellring.drills.interruptions import Interruptions
from cellring.drills.record import RoundRecord
from cellring.drills.targets import routes_are_predictable
from cellring.errors import LabError
from cellring.lab import machine
from cellring.lab.api import Lab
from cellring.traffic.analysis import IN_FLIGHT
from cellring.traffic.pairs import Pair
from cellring.traffic.paths import observed_path
from cellring.traffic.streams import Streams
from cellring.traffic.tcp import Transfer
from cellring.traffic.timing import CableTiming

FIRST_TCP_PORT = 5_201
TCP_LISTENS_WITHIN = 30.0  # seconds
TCP_CONNECTS_WITHIN = 4.0  # seconds, which allows for two lost SYNs
TCP_SET_UP_TRIPS = 12  # one-way journeys of ARP, two handshakes and iperf3's own dialogue
PATH_PATIENCE = 0.5  # seconds to wait at a node for a stream's packets
STEADY, STEADY_STEP = 3.0, 0.25  # seconds
POLL = 0.01


class RoundTraffic:
    """Holds the round's sockets and programs for the length of a `with` block."""

    def __init__(
        self, lab: Lab, record: RoundRecord, interruptions: Interruptions, with_arp: bool
    ) -> None:
        self._lab, self._record, self._interruptions = lab, record, interruptions
        to_come = (event.settings for event in record.plan.events)
        self._transit = CableTiming.of(lab, to_come).idle_transit
        self._transfers: dict[str, Transfer] = {}
        self._streams = Streams(lab, [stream.packets for stream in record.plan.streams], with_arp)

    def __enter__(self) -> "RoundTraffic":
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as closing:
            closing.callback(self._streams.close)
            for transfer in self._transfers.values():
                closing.callback(transfer.stop)

    def connect_tcp(self) -> None:
        """Get every transfer moving data, so that no fault can catch one while it is connecting."""
        for stream in self._record.plan.streams:
            source, target = stream.packets.source, stream.packets.target
            if stream.tcp and target is not None:
                port = FIRST_TCP_PORT + len(self._transfers)
                self._transfers[stream.name] = Transfer(
                    self._lab, source, target, port, stream.tcp_megabits, machine.environment()
                )
        for transfer in self._transfers.values():
            transfer.listen()
        self._await_transfers(Transfer.is_listening, TCP_LISTENS_WITHIN)
        for transfer in self._transfers.values():
            transfer.send()
        patience = TCP_CONNECTS_WITHIN + TCP_SET_UP_TRIPS * self._transit
        self._await_transfers(Transfer.has_moved_data, patience)

    @contextmanager
    def running(self, parts_now: Callable[[], Sequence[Collection[int]]]) -> Iterator[None]:
        """Start the round's clock and measure. However the block ends, the record is complete."""
        record, streams = self._record, self._streams
        streams.start()
        record.started_at, record.recordings = streams.started_at, streams.recordings
        try:
            yield
        finally:
            streams.stop_sending()
            for name, transfer in self._transfers.items():
                record.throughputs[name] = transfer.measured(since=record.started_at)
            for transfer in self._transfers.values():
                transfer.stop()
            streams.drain()
            streams.retry_last_packets(parts_now(), self._transit)

    def await_steady_flow(self, parts: Sequence[Collection[int]], limit: float) -> None:
        """Wait until every stream has flowed for a while, or for `limit` seconds at most.

        A controller may take a second or two to react to an event, and only then stop the traffic.
        """
        slowest_rate = min(stream.packets.rate for stream in self._record.plan.streams)
        step = max(STEADY_STEP, 2 / slowest_rate) + self._transit
        deadline = time.monotonic() + limit
        flowing_since = time.monotonic()
        while time.monotonic() < min(flowing_since + STEADY, deadline):
            began = time.monotonic()
            self._interruptions.sleep(step)
            if not self._streams.are_flowing(parts, since=began):
                flowing_since = time.monotonic()

    def unicast_by_loss(self) -> list[int]:
        """The numbers of the unicast streams, from the one that has missed the largest share."""
        shares = {}
        for number, recording in enumerate(self._streams.recordings):
            if recording.stream.target is not None:
                sent = len(recording.sent_at)
                on_the_way = 1 + int(recording.stream.rate * (IN_FLIGHT + self._transit))
                shares[number] = max(0, sent - on_the_way - len(recording.sequences)) / max(sent, 1)
        return sorted(shares, key=shares.__getitem__, reverse=True)

    def path_of(self, stream: int | Pair) -> list[int]:
        """The nodes that a unicast stream passes now, as far as it gets. Empty if not known.

        `stream` is its number or, where routes are predictable, a pair of servers.
        """
        if isinstance(stream, tuple):
            return self._traced_path(*stream)
        packets = self._record.plan.streams[stream].packets
        assert packets.target is not None
        if not routes_are_predictable(self._lab.options):
            path = self._observed_path(stream, packets.source, packets.target)
            if path:
                return path
        return self._traced_path(packets.source, packets.target)

    def _traced_path(self, source: int, target: int) -> list[int]:
        fabric = self._lab.fabric
        with suppress(LabError):  # a user's rules may be beyond the verifier
            trace = self._lab.trace(fabric.name(source), fabric.name(target))
            return [fabric.node(name) for name in trace["nodes"]]
        return []

    def _observed_path(self, number: int, source: int, target: int) -> list[int] | None:
        lab, patience = self._lab, PATH_PATIENCE + self._transit
        transfer = self._transfers.get(self._record.plan.streams[number].name)
        if transfer and not transfer.has_ended():
            # Rules that look at ports may send TCP another way than the packets beside it.
            path = observed_path(lab, source, target, transfer.carries, lambda: None, patience)
            if path:
                return path
        label = self._streams.new_marker()
        return observed_path(
            lab,
            source,
            target,
            is_wanted=lambda frame: label in frame,
            send_one=lambda: self._streams.send_marker(number),
            patience=patience,
        )

    def _await_transfers(self, is_ready: Callable[[Transfer], bool], patience: float) -> None:
        """One that never gets ready is left to fail the drill by moving no data."""
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            if all(is_ready(each) or each.has_ended() for each in self._transfers.values()):
                return
            self._interruptions.sleep(POLL)
