"""From the entries under a drill file's `events` to events."""

import random
import re
from dataclasses import dataclass

from cellring.drills.scenario import Command, DrillStream, Event, UsedBy, Workload
from cellring.drills.schema import EventEntry, Target
from cellring.drills.targets import routes_are_predictable
from cellring.errors import InputError, unknown
from cellring.lab.fault_names import sites_called
from cellring.lab.options import LabOptions
from cellring.lab.requests import CONTROLLER, EVERYTHING
from cellring.topologies import Fabric
from cellring.topologies.model.cable_settings import CableSettings
from cellring.traffic.pairs import Pair

MAX_SUGGESTED = 20


@dataclass
class EventReader:
    """Reads the events of one round."""

    fabric: Fabric
    options: LabOptions
    streams: list[DrillStream]
    first_of_each_entry: list[int | str]
    """For each entry under `traffic`, the place of its first stream, or its workload's name."""
    chance: random.Random
    workloads: list[Workload]

    def events_of(self, entry: EventEntry, index: int, duration: float) -> list[Event]:
        """One event, or for a flap a failure and a restoration for each time."""
        targets = tuple(self._targets(entry, index))
        if entry.flap:
            events = []
            for flap in range(entry.times):
                fails_at = entry.at + flap * entry.every
                events.append(Event("fail", targets, fails_at, entry.silent))
                events.append(Event("restore", targets, fails_at + entry.every / 2))
        elif entry.degrade:
            if CONTROLLER in targets:
                raise InputError("only cables can be degraded, and the controller has none")
            settings = CableSettings.checked(entry.settings)
            events = [Event("degrade", targets, entry.at, settings=settings)]
        else:
            events = [Event("fail" if entry.fail else "restore", targets, entry.at, entry.silent)]
        last_at = events[-1].at or 0
        if last_at >= duration:
            raise InputError(
                f"this happens at {last_at:g}s, when the drill is over: lengthen `duration`"
            )
        return events

    def _targets(self, entry: EventEntry, index: int) -> list[str | UsedBy]:
        targets: list[str | UsedBy] = []
        for target in entry.fail or entry.degrade or entry.restore or entry.flap:
            if target.name is not None:
                name = self._unreserved(target.name)
                self._require_known(name, restoring=bool(entry.restore))
                targets.append(name)
            elif entry.restore:
                raise InputError(f"restore takes names, or `{EVERYTHING}` for whatever has failed")
            elif target.used_by is not None:
                targets.append(UsedBy(self._stream_called(target.used_by), index))
            else:
                targets += self._at_random(target)
        return targets

    def _unreserved(self, name: str) -> str:
        """If the user's graph has a node called `controller` or `all`, that node is meant."""
        node = self.fabric.labelled(name) if name in (CONTROLLER, EVERYTHING) else None
        return name if node is None else self.fabric.name(node)

    def _require_known(self, name: str, restoring: bool) -> None:
        if name == CONTROLLER:
            if not self.options.has_controller:
                raise InputError("this lab has no controller")
        elif not (restoring and name == EVERYTHING):
            try:
                sites_called(name, self.fabric)
            except InputError:
                if "," in name:
                    raise InputError(f"several names go in brackets: write [{name}]") from None
                if re.fullmatch("[a-z]{6,}", name):  # perhaps `controller`, misspelt
                    choices = [
                        CONTROLLER,
                        self.fabric.name(0),
                        self.fabric.cable_name(self.fabric.cables[0]),
                    ]
                    raise unknown("server, switch or cable", name, choices) from None
                raise

    def _at_random(self, target: Target) -> list[str]:
        fabric = self.fabric
        if target.random == "cable":
            pool = [fabric.cable_name(cable) for cable in fabric.cables]
        elif target.random == "server":
            pool = fabric.names(fabric.nodes[: fabric.servers])
        else:
            pool = fabric.names(fabric.nodes[fabric.servers :])
        count = target.count_among(len(pool))
        if count > len(pool):
            raise InputError(
                f"cannot choose {target.count} at random: the {target.random} count is {len(pool)}"
            )
        return self.chance.sample(pool, count)

    def _stream_called(self, name: str) -> int | Pair:
        """By its name, or by its place under `traffic`, from 1."""
        known = {str(place): first for place, first in enumerate(self.first_of_each_entry, 1)}
        known |= {stream.name: number for number, stream in enumerate(self.streams)}
        known = {each.name: each.name for each in self.workloads} | known
        if name not in known:
            raise unknown("stream", name, list(known)[:MAX_SUGGESTED])
        found = known[name]
        if isinstance(found, str):
            return self._first_flow_of(found)
        if self.streams[found].kind == "broadcast":
            raise InputError("used_by needs a stream between two servers, not a broadcast")
        return found

    def _first_flow_of(self, name: str) -> Pair:
        task = next(each.task for each in self.workloads if each.name == name)
        if isinstance(task, Command):
            raise InputError("used_by cannot know where a program sends: name the cable")
        if not routes_are_predictable(self.options):
            raise InputError("under this routing used_by needs a stream: name the cable instead")
        return next(iter(task.bytes_by_pair()))
