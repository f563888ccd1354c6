"""Looks at a lab again and again, and posts what it sees. An idle lab's bridges are never read."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypedDict

from cellring.errors import CellringError, LabError
from cellring.lab.api import Lab
from cellring.lab.client import LabEndedError
from cellring.lab.requests import FaultRecord, Load
from cellring.lab.status import Status
from cellring.view.board import Board
from cellring.view.events import EventKind, EventLog
from cellring.view.probe import Probe
from cellring.view.situation import Situation, megabits_between, situation_of
from cellring.view.threads import in_thread

# Seconds between looks.
STATUS_EVERY = 0.25
STATUS_WHEN_UNSEEN = 1.0  # with no page open, only the log is kept up
LOAD_EVERY = 1.0
PATH_EVERY = 3.0  # an app or a hand may change the rules without any sign

TRACING_SHARE = 0.1  # the most of its time that the view spends on tracing an unchanged lab


class TracedPath(TypedDict):
    ends: list[str]
    nodes: list[str]
    delivered: bool
    ending: str


class Watcher:
    """Its topics are `situation`, `events`, `load`, `probe`, `path`, `trouble` and `ended`."""

    def __init__(self, lab: Lab, board: Board) -> None:
        self._lab, self._board = lab, board
        self._log = EventLog()
        self._seen: tuple[Status, FaultRecord] | None = None
        self._situation: Situation | None = None
        self._looking = asyncio.Lock()
        self._looked_at = 0.0
        self._counters: tuple[float, dict[str, Load]] | None = None
        self._probe: Probe | None = None
        self._traced: tuple[Probe, Situation | None] | None = None
        self._trace_due = 0.0

    async def run(self) -> None:
        """Return when the lab has ended."""
        jobs = [
            asyncio.create_task(self._repeat(self._look_if_due, STATUS_EVERY)),
            asyncio.create_task(self._repeat(self._read_load, LOAD_EVERY)),
            asyncio.create_task(self._repeat(self._trace_if_due, STATUS_EVERY / 2)),
        ]
        try:
            await asyncio.gather(*jobs)
        except LabEndedError:
            self.log("error", "the lab has ended")
            self._board.post(ended=True, load={}, trouble=None)
        finally:
            self.use_probe(None)
            for job in jobs:
                job.cancel()

    def log(self, kind: EventKind, text: str) -> None:
        self._log.add(kind, text)
        self._board.post(events=self._log.events())

    def use_probe(self, probe: Probe | None) -> None:
        """There is one probe, which every page shares."""
        if self._probe:
            self._probe.stop()
        self._probe = probe
        if probe:
            probe.start()
        self._board.post(path=None)
        self._post_probe()

    async def look(self) -> None:
        async with self._looking:
            seen = await in_thread(self._status_and_faults)
            if seen and seen != self._seen:
                self._seen = seen
                self._situation = situation_of(self._lab.fabric, self._lab.options.policy, *seen)
                self._log.note_changes(self._situation, seen[0])
                self._board.post(situation=self._situation, events=self._log.events())
        self._board.post(trouble=None)
        self._post_probe()

    async def _repeat(self, job: Callable[[], Awaitable[None]], every: float) -> None:
        while True:
            try:
                await job()
            except LabEndedError:
                raise
            except LabError as error:
                self._board.post(trouble=str(error))
            await asyncio.sleep(every)

    async def _look_if_due(self) -> None:
        if not self._board.has_readers:
            self.use_probe(None)
            if time.monotonic() < self._looked_at + STATUS_WHEN_UNSEEN:
                return
        self._looked_at = time.monotonic()
        await self.look()

    def _status_and_faults(self) -> tuple[Status, FaultRecord] | None:
        """None if the faults changed meanwhile, so that the two may disagree."""
        record = self._lab.faults()
        status = self._lab.status(read_bridges=False)
        return (status, record) if self._lab.faults() == record else None

    async def _read_load(self) -> None:
        if not self._board.has_readers:
            self._counters = None
            self._board.post(load={})
            return
        counters = await in_thread(self._lab.cable_load)
        now = time.monotonic()
        if self._counters:
            then, before = self._counters
            self._board.post(load=megabits_between(before, counters, now - then))
        self._counters = now, counters

    def _post_probe(self) -> None:
        if self._probe:
            ends = self._lab.fabric.names(self._probe.ends)
            self._board.post(probe={"ends": ends, **self._probe.figures()})
        else:
            self._board.post(probe=None)

    async def _trace_if_due(self) -> None:
        probe, began = self._probe, time.monotonic()
        if not probe or (self._traced == (probe, self._situation) and began < self._trace_due):
            return
        self._traced = probe, self._situation
        path = await in_thread(self._trace, self._lab.fabric.names(probe.ends))
        now = time.monotonic()
        self._trace_due = now + max(PATH_EVERY, (now - began) / TRACING_SHARE)
        if probe is self._probe:
            self._board.post(path=path)

    def _trace(self, ends: list[str]) -> TracedPath:
        try:
            trace = self._lab.trace(*ends, packet="udp")
        except CellringError as error:  # a user's rules may be beyond the verifier
            return TracedPath(ends=ends, nodes=[], delivered=False, ending=str(error))
        return TracedPath(
            ends=ends, nodes=trace["nodes"], delivered=trace["delivered"], ending=trace["ending"]
        )
