"""Why a stream lost packets, as far as the faults, its path and its figures tell."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from cellring.reports.names import Names, controlled_by
from cellring.reports.ranking import is_harmed, missed
from cellring.reports.result import DrillResult, StreamResult
from cellring.reports.stages import Stage
from cellring.reports.wording import listing, milliseconds

NEARLY_ALL = 0.8  # of a stage's packets: it also has those that were in flight as it began
CLEARLY_WORSE = 2.0  # times the earlier share of packets: less may be chance
ENOUGH_TO_SHOW = 10  # packets of background loss, of which a short stage may expect fewer

_LOSES_FRAMES = re.compile(r"loss (?!0%)")


class Cause(NamedTuple):
    kind: str
    """A word or two, for a table."""
    explanation: str

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}. {self.explanation}"


def packets_by_stage(stream: StreamResult, stages: Sequence[Stage]) -> Counter[Stage]:
    """For each stage that harmed the stream, the packets that it cost.

    An outage that outlasts later events is charged to the one that began it, and so is
    background loss.
    """
    name, packets = stream["name"], Counter[Stage]()
    origin = None
    if not is_harmed(stream):
        return packets
    for stage in stages:
        figures = stage.figures.get(name)
        if figures and (missed(figures) or figures["duplicates"]):
            if origin is None or not _continues(stream, stage):
                origin = stage
            packets[origin] += missed(figures)
    packets.update(_background_by_stage(name, stages))
    return packets


def _background_by_stage(name: str, stages: Sequence[Stage]) -> Counter[Stage]:
    packets = Counter[Stage]()
    origin, usual_share = None, 0.0
    for stage in stages:
        figures = stage.figures.get(name)
        if not figures or stage.before is None:
            origin = None
        if not figures:
            continue
        if background := figures.get("background", 0):
            share = background / max(figures["sent"], 1)
            if origin is None or share > CLEARLY_WORSE * usual_share:
                origin, usual_share = stage, share
            packets[origin] += background
        elif usual_share * figures["sent"] >= ENOUGH_TO_SHOW:
            origin = None
    return packets


def worst_stage(stream: StreamResult, stages: Sequence[Stage]) -> Stage | None:
    """The one that cost the stream most packets. None if none of them harmed it."""
    packets = packets_by_stage(stream, stages)
    return max(packets, key=packets.__getitem__, default=None)


def _continues(stream: StreamResult, stage: Stage) -> bool:
    """Whether the stream was already out when the stage began, and in the same way."""
    earlier = stage.before.figures.get(stream["name"]) if stage.before else None
    if not earlier or not earlier["sent"]:
        return False
    now = stage.figures[stream["name"]]
    if now["outage_ms"] and stream["outage_ms"] <= earlier["outage_ms"]:
        return False  # two outages, as when a broadcast misses first one receiver and then another
    if now.get("partitioned", 0) > now["lost"]:
        return earlier.get("partitioned", 0) >= NEARLY_ALL * earlier["sent"]
    return now["lost"] > 0 and earlier["lost"] >= NEARLY_ALL * earlier["sent"]


class Causes:
    def __init__(self, result: DrillResult, names: Names) -> None:
        self._result, self._names = result, names

    def of(self, stream: StreamResult, stage: Stage) -> Cause:
        """For a stream that the stage harmed."""
        while stage.before and _continues(stream, stage):
            stage = stage.before
        figures = stage.figures[stream["name"]]
        lost, background = figures["lost"], figures.get("background", 0)
        if figures.get("partitioned", 0) >= max(lost, background, 1):
            ends = "its ends" if stream["to"] else "its sender and a receiver"
            return Cause("no path", f"The faults left no path between {ends}.")
        if background > lost:
            return self._of_scattered_loss(stream, stage)
        if not lost:
            return Cause("duplicates", "It lost nothing, but some packets arrived more than once.")
        if stage.before is None:
            return Cause("unknown", "The drill had not yet broken anything.")
        return self._of_event(stream, stage, stage.before)

    def _of_scattered_loss(self, stream: StreamResult, stage: Stage) -> Cause:
        lossy = [s for s, how in stage.faults["degraded"].items() if _LOSES_FRAMES.search(how)]
        lossy += self._result.get("lossy_cables", [])
        lossy = _along(stage.paths.get(stream["name"]), dict.fromkeys(lossy))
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
            if culprits := _along(path, suspects):
                return self._of_fault(stream, stage, culprits, is_certain=path is not None)
        restored = [site for site in before.down if site not in stage.down]
        if ends := [end for end in (stream["from"], stream["to"]) if end in restored]:
            return Cause(
                "restored end",
                f"{self._listed(ends)} had just been restored, and was not reachable at once."
                + _repair_time(stage),
            )
        if restored:
            why = "The routes were changing to use what had been restored."
            if self._result["options"].get("bfd"):
                why += " A restored cable is used only once BFD has come up on it."
            return Cause("rerouting", why + _repair_time(stage))
        earlier, now = before.faults["degraded"], stage.faults["degraded"]
        changed = [site for site in earlier | now if earlier.get(site) != now.get(site)]
        if culprits := _along(path, changed):
            where = self._listed(culprits)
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
        elif stream["to"]:
            what = f"Its path was not recorded, but {failed} failed."
        else:
            what = f"It lost packets when {failed} failed."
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
        why = "Packets are lost until a detour or a new route takes them round."
        return "detour", why + _repair_time(stage)

    def _unnoticed(self, stage: Stage) -> list[str]:
        return [] if self._result["options"].get("bfd") else _silent(stage)

    def _listed(self, sites: Sequence[str]) -> str:
        return listing([self._names.shown(site) for site in sites])


def _silent(stage: Stage) -> list[str]:
    return [*stage.faults["silent"], *stage.faults["one_way"]]


def _along(path: Sequence[str] | None, sites: Iterable[str]) -> list[str]:
    """Those on the path; all of them if it is not known."""
    return [site for site in sites if path is None or _lies_on(path, site)]


def _lies_on(path: Sequence[str], site: str) -> bool:
    ends = tuple(re.split("[->]", site))
    steps = set(pairwise(path))
    return site in path or ends in steps or ("-" in site and ends[::-1] in steps)


def _repair_time(stage: Stage) -> str:
    repair_ms = stage.event["repair_ms"] if stage.event else None
    return "" if repair_ms is None else f" The controller's repair took {milliseconds(repair_ms)}."
