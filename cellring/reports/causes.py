"""Why a stream lost packets, as far as the faults, its path and its figures tell."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cellring.reports.names import Names, controlled_by
from cellring.reports.ranking import is_harmed, missed
from cellring.reports.result import DrillResult, StreamResult
from cellring.reports.stages import Stage
from cellring.reports.wording import listing, milliseconds, no_path_ms


class Cause(NamedTuple):
    kind: str
    """A word or two, for a table."""
    explanation: str

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}. {self.explanation}"


def worst_stage(stream: StreamResult, stages: Sequence[Stage]) -> Stage | None:
    """The one in which the stream missed most packets. None if none of them harmed it."""
    if not is_harmed(stream):
        return None
    name = stream["name"]

    def harm_in(stage: Stage) -> tuple[int, float, int]:
        figures = stage.figures[name]
        packets = missed(figures) + figures.get("background", 0)
        return packets, figures["outage_ms"], figures["duplicates"]

    harmful = (each for each in stages if name in each.figures and is_harmed(each.figures[name]))
    return max(harmful, key=harm_in, default=None)


class Causes:
    def __init__(self, result: DrillResult, names: Names) -> None:
        self._result, self._names = result, names

    def of(self, stream: StreamResult, stage: Stage) -> Cause:
        """For a stream that the stage harmed."""
        figures = stage.figures[stream["name"]]
        lost, background = figures["lost"], figures.get("background", 0)
        if figures.get("partitioned", 0) >= max(lost, background, 1):
            ends = "its ends" if stream["to"] else "its sender and a receiver"
            time = milliseconds(no_path_ms(figures, stream) or 0)
            return Cause("no path", f"For {time} the faults left no path between {ends}.")
        if background > lost:
            return self._of_scattered_loss(stage)
        if not lost:
            return Cause("duplicates", "It lost nothing, but some packets arrived more than once.")
        if stage.before is None:
            return Cause("unknown", "The drill had not yet broken anything.")
        return self._of_event(stream, stage, stage.before)

    def _of_scattered_loss(self, stage: Stage) -> Cause:
        lossy = [site for site, how in stage.faults["degraded"].items() if "loss" in how]
        if lossy or self._result["options"].get("loss"):
            where = self._listed(lossy) if lossy else "the cables"
            return Cause("lossy cable", f"The loss was scattered, with {where} set to lose frames.")
        return Cause(
            "congestion",
            "The loss was steady and scattered, as when a queue overflows or a cable is lossy.",
        )

    def _of_event(self, stream: StreamResult, stage: Stage, before: Stage) -> Cause:
        path = before.paths.get(stream["name"])
        new = [site for site in stage.down if site not in before.down]
        for suspects in (new, self._unnoticed(stage)):
            if culprits := [site for site in suspects if path is None or _lies_on(path, site)]:
                return self._of_fault(stream, stage, culprits, is_certain=path is not None)
        restored = [site for site in before.down if site not in stage.down]
        if ends := [end for end in (stream["from"], stream["to"]) if end in restored]:
            return Cause(
                "restored end",
                f"{self._listed(ends)} had just been restored, and was not reachable at once."
                + _repair_time(stage),
            )
        if silent := [site for site in restored if site in self._unnoticed(before)]:
            why = f"The outage lasted while {self._listed(silent)} was being restored."
            return Cause("silent failure", why)
        if restored:
            why = "The routes were changing to use what had been restored."
            return Cause("rerouting", why + _repair_time(stage))
        if stage.faults["degraded"] != before.faults["degraded"]:
            where = self._listed(list(stage.faults["degraded"])) or "a cable"
            return Cause("degraded cable", f"The settings of {where} had just changed.")
        return Cause("unknown", "Nothing on its path had just failed." + _repair_time(stage))

    def _of_fault(
        self, stream: StreamResult, stage: Stage, culprits: list[str], is_certain: bool
    ) -> Cause:
        nodes, ends = self._result["layout"]["nodes"], (stream["from"], stream["to"])
        dead = [site for site in culprits if site in nodes and site not in ends]
        failed = self._listed(dead or culprits)
        if is_certain:
            what = f"Its path crossed {failed}, which failed."
        elif stream["to"] and not self._result["sweep"]:
            what = f"Its path was not recorded, but {failed} failed."
        else:
            what = f"It lost the use of {failed}."
        kind, how = self._way_round(stage, is_silent=bool({*culprits} & {*_silent(stage)}))
        if dead and kind != "silent failure":
            kind = "dead relay" if any(nodes[site]["label"] for site in dead) else "dead switch"
        return Cause(kind, f"{what} {how}")

    def _way_round(self, stage: Stage, is_silent: bool) -> tuple[str, str]:
        options, controller = self._result["options"], controlled_by(self._result)
        if is_silent and options.get("bfd"):
            interval = milliseconds(1000 * options["bfd"])
            return "silent failure", f"BFD notices that only after three intervals of {interval}."
        if is_silent:
            return "silent failure", "The carrier stayed up, and without BFD no bridge can notice."
        if options.get("rules") or controller == "no controller":
            return "fixed rules", "No controller was there to change the rules."
        if controller != "cellring":
            return "rerouting", f"It was left to {controller} to find another way."
        if stage.faults["controller_is_stopped"]:
            if options["protection"]:
                return "detour", "The controller was stopped, so only a detour could take it round."
            return "no detour", "Protection was off, and the controller was stopped."
        if not options["protection"]:
            why = "Protection was off, so it had to wait for the controller."
            return "no detour", why + _repair_time(stage)
        why = "Packets were lost until a detour or a new route took them round."
        return "detour", why + _repair_time(stage)

    def _unnoticed(self, stage: Stage) -> list[str]:
        return [] if self._result["options"].get("bfd") else _silent(stage)

    def _listed(self, sites: Sequence[str]) -> str:
        return listing([self._names.shown(site) for site in sites])


def _silent(stage: Stage) -> list[str]:
    return [*stage.faults["silent"], *stage.faults["one_way"]]


def _lies_on(path: Sequence[str], site: str) -> bool:
    ends = tuple(re.split("[->]", site))
    steps = set(pairwise(path))
    return site in path or ends in steps or ("-" in site and ends[::-1] in steps)


def _repair_time(stage: Stage) -> str:
    repair_ms = stage.event["repair_ms"] if stage.event else None
    return "" if repair_ms is None else f" The controller's repair took {milliseconds(repair_ms)}."
