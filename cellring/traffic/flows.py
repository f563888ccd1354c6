"""Finite TCP flows, alone or as the parts of a collective, and when each of them finished."""

import asyncio
import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from cellring.errors import LabError
from cellring.traffic.collectives import Collective, Vector, take_in
from cellring.traffic.connections import READ_BUFFER, Connection, Connections, congestion_control
from cellring.traffic.hosts import RunningLab
from cellring.traffic.pairs import Pair

CONNECTING_AT_ONCE = 16  # few enough that no queue drops a SYN
CONNECT_PATIENCE = 8.0  # seconds with no new connection, which allows for three lost SYNs

_FILLER = memoryview(bytes(1 << 16))


@dataclass(frozen=True)
class Transfers:
    """A flow of `size` bytes for each pair, all at once."""

    pairs: tuple[Pair, ...]
    size: int

    def bytes_by_pair(self) -> dict[Pair, int]:
        return dict.fromkeys(self.pairs, self.size)


@dataclass
class Flow:
    size: int
    received: int = 0
    finished_at: float | None = None
    error: str | None = None


@dataclass
class Job:
    """Transfers or a collective, and what has become of it. Times are on the monotonic clock."""

    pattern: Transfers | Collective
    delay: float
    """Seconds from the start of the clock until it begins."""
    flows: dict[Pair, Flow] = field(init=False)
    started_at: float | None = None
    moved_at: float = 0.0
    """When data last arrived."""
    congestion_control: str | None = None
    outcomes: dict[int, bool] = field(default_factory=dict)
    """For each member that has finished a collective, whether it holds the right data."""

    def __post_init__(self) -> None:
        self.flows = {pair: Flow(size) for pair, size in self.pattern.bytes_by_pair().items()}

    def is_over(self, part_of: Mapping[int, int]) -> bool:
        """Whether it has done all that it can, if servers reach only those in their own part."""
        if self.started_at is None:
            return False
        can_finish = (
            not flow.error and part_of[source] == part_of[target]
            for (source, target), flow in self.flows.items()
            if flow.finished_at is None
        )
        if isinstance(self.pattern, Transfers):
            return not any(can_finish)
        return len(self.outcomes) == len(self.pattern.members) or not all(can_finish)


class FlowDriver:
    """Runs jobs on a thread of its own: `connect`, `start` once `is_connected`, then `stop`.

    Connections are made before the clock starts, so a flow's time is that of its data.

    Args:
        transit: the seconds that the cables may add to a packet's journey.
    """

    def __init__(self, lab: RunningLab, jobs: Sequence[Job], transit: float) -> None:
        self._jobs = jobs
        self._patience = CONNECT_PATIENCE + 4 * transit
        self._connections = Connections(lab)
        self._connected = threading.Event()
        self._clock: Future[float] = Future()
        self._stopping: Future[None] = Future()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def connect(self) -> None:
        self._thread.start()

    def is_connected(self) -> bool:
        """A flow that could not connect has an `error`, and does not hold up the rest."""
        self.require_running()
        return self._connected.is_set()

    def start(self, clock: float) -> None:
        self._clock.set_result(clock)

    def require_running(self) -> None:
        if self._error:
            raise LabError(f"the TCP flows could not be run: {self._error}")

    def stop(self) -> None:
        if self._thread.is_alive():
            self._stopping.set_result(None)
            self._thread.join()

    def _run(self) -> None:
        asyncio.run(self._work_until_stopped())

    async def _work_until_stopped(self) -> None:
        work = asyncio.create_task(self._work())
        await asyncio.wrap_future(self._stopping)
        work.cancel()
        await asyncio.wait([work])
        self._connections.close()

    async def _work(self) -> None:
        try:
            runs = [_JobRun(job) for job in self._jobs]
            await self._connect_all(runs)
            self._connected.set()
            clock = await asyncio.wrap_future(self._clock)
            await asyncio.gather(*(run.play(clock) for run in runs))
        except Exception as error:  # a thread has no caller to raise it to
            self._error = error

    async def _connect_all(self, runs: list["_JobRun"]) -> None:
        wanted = [(run, pair) for run in runs for pair in run.job.flows]
        for target in {target for _, (_, target) in wanted}:
            await self._connections.listen(target)
        queue = iter(wanted)
        await asyncio.gather(*(self._connect_some(queue) for _ in range(CONNECTING_AT_ONCE)))
        for run, pair in wanted:
            if pair not in run.connections and not run.job.flows[pair].error:
                run.job.flows[pair].error = "not tried, since so many others could not connect"

    async def _connect_some(self, queue: Iterator[tuple["_JobRun", Pair]]) -> None:
        """Stops after a long silence, or a dead network would cost that long for every pair."""
        for run, pair in queue:
            flow = run.job.flows[pair]
            if flow.error:
                continue
            try:
                opening = self._connections.open(*pair)
                run.connections[pair] = await asyncio.wait_for(opening, self._patience)
            except asyncio.TimeoutError:
                flow.error = "could not connect: no answer"
                return
            except OSError as error:
                flow.error = f"could not connect: {_reason(error)}"
            else:
                run.job.congestion_control = congestion_control(run.connections[pair])


class _JobRun:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.connections: dict[Pair, Connection] = {}
        if isinstance(job.pattern, Collective):
            self._vectors, self._outcome = job.pattern.vectors()

    async def play(self, clock: float) -> None:
        job = self.job
        await asyncio.sleep(clock + job.delay - time.monotonic())
        job.started_at = job.moved_at = time.monotonic()
        if isinstance(job.pattern, Transfers):
            sending = [self._send_filler(pair) for pair in _by_turns(self.connections)]
            receiving = [self._discard(pair) for pair in self.connections]
            await asyncio.gather(*sending, *receiving)
        elif len(self.connections) == len(job.flows):
            members = enumerate(self._vectors)
            await asyncio.gather(*(self._take_part(job.pattern, *member) for member in members))

    async def _send_filler(self, pair: Pair) -> None:
        sender, size = self.connections[pair].sender, self.job.flows[pair].size
        try:
            for sent in range(0, size, len(_FILLER)):
                sender.write(_FILLER[: size - sent])
                await sender.drain()
                await asyncio.sleep(0)  # so that every flow starts before any fills its buffer
        except OSError as error:
            self.job.flows[pair].error = _reason(error)

    async def _discard(self, pair: Pair) -> None:
        flow = self.job.flows[pair]
        with suppress(EOFError):
            while flow.received < flow.size:
                await self._receive(pair, READ_BUFFER)

    async def _take_part(self, collective: Collective, rank: int, vector: Vector) -> None:
        server = collective.members[rank]
        with suppress(EOFError):
            for step in collective.steps(rank):
                peer = collective.members[step.peer]
                if step.action == "send":
                    self.connections[server, peer].sender.write(vector[step.part].tobytes())
                    continue
                data, length = bytearray(), step.part.stop - step.part.start
                while len(data) < length:
                    data += await self._receive((peer, server), length - len(data))
                take_in(step, bytes(data), vector)
            self.job.outcomes[server] = np.array_equal(vector, self._outcome)

    async def _receive(self, pair: Pair, most: int) -> bytes:
        """Raises `EOFError` if the connection has broken, and notes why on the flow."""
        flow = self.job.flows[pair]
        try:
            data = await self.connections[pair].receiver.read(most)
        except OSError as error:
            flow.error, data = _reason(error), b""
        if not data:
            flow.error = flow.error or "the connection was closed"
            raise EOFError
        flow.received += len(data)
        self.job.moved_at = time.monotonic()
        if flow.received == flow.size:
            flow.finished_at = self.job.moved_at
        return data


def _by_turns(pairs: Iterable[Pair]) -> list[Pair]:
    """Each sender's first flow, then each one's second, so that no host sends all in one burst."""
    by_source: dict[int, list[Pair]] = {}
    for pair in sorted(pairs, key=lambda pair: (pair[1] < pair[0], pair[1])):
        by_source.setdefault(pair[0], []).append(pair)
    return [pair for turn in zip_longest(*by_source.values()) for pair in turn if pair]


def _reason(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error)
