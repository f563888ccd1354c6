"""Puts a drill's streams, events and cables in order of the harm that they met or did."""

from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from cellring.reports.result import DrillResult, EventResult, Figures, StreamResult

MAX_PATHS = 4  # that one picture can tell apart


class SweptCable(NamedTuple):
    """All the times that a sweep cut one cable."""

    name: str
    cuts: list[EventResult]
    """Worst first."""

    @property
    def partitions(self) -> bool:
        return _partitions(self.cuts[0])

    @property
    def outage_ms(self) -> float:
        return max(cut["outage_ms"] for cut in self.cuts)

    @property
    def median_outage_ms(self) -> float:
        return median(cut["outage_ms"] for cut in self.cuts)

    @property
    def repair_ms(self) -> float | None:
        times = (cut["repair_ms"] for cut in self.cuts)
        return max((time for time in times if time is not None), default=None)

    @property
    def traffic(self) -> list[Figures]:
        return [figures for cut in self.cuts for figures in cut["traffic"]]


def missed(figures: Figures) -> int:
    """The packets that a living receiver did not get."""
    return figures["lost"] + figures.get("partitioned", 0)


def unexplained(figures: Figures) -> int:
    """The packets that had no path or a failed end, in a result that does not say which."""
    return 0 if "excused" in figures else figures["unreachable"]


def is_harmed(figures: Figures) -> bool:
    return bool(missed(figures) or figures.get("background") or figures["duplicates"])


def harm(figures: Figures) -> tuple[float, float, int, int]:
    """A key for sorting: the outage, then the share missed, then the lesser troubles."""
    share = missed(figures) / max(figures["sent"], 1)
    return figures["outage_ms"], share, figures.get("background", 0), figures["duplicates"]


def failures_of(stream: StreamResult, result: DrillResult) -> list[str]:
    return result["tests"].get(f"stream {stream['name']}", [])


def streams_by_harm(result: DrillResult) -> list[StreamResult]:
    """Those that failed the drill come first, however short their outage."""
    return sorted(
        result["traffic"],
        key=lambda stream: (bool(failures_of(stream, result)), harm(stream)),
        reverse=True,
    )


def troubled_streams(result: DrillResult) -> list[StreamResult]:
    """Those that were harmed or failed the drill, worst first."""
    return [
        stream
        for stream in streams_by_harm(result)
        if is_harmed(stream) or failures_of(stream, result)
    ]


def worst_first(result: DrillResult) -> list[EventResult]:
    """By outage. A sweep never mends its cut, so there a partition outranks any outage."""

    def harm_done(event: EventResult) -> tuple[bool, float, int]:
        is_lasting = result["sweep"] and _partitions(event)
        return is_lasting, event["outage_ms"], sum(map(missed, event["traffic"]))

    return sorted(result["events"], key=harm_done, reverse=True)


def cables_by_harm(result: DrillResult) -> list[SweptCable]:
    """Each cable of a sweep once, ranked by the worst of its cuts."""
    cuts: dict[str, list[EventResult]] = {}
    for event in worst_first(result):
        cuts.setdefault(event["name"].removeprefix("fail "), []).append(event)
    return [SweptCable(*each) for each in cuts.items()]


def worst_of(traffic: Iterable[Figures]) -> Figures | None:
    """None if no stream was harmed."""
    return max(filter(is_harmed, traffic), key=harm, default=None)


def _partitions(event: EventResult) -> bool:
    """A sweep fails no server, so where `partitioned` was not stored, `unreachable` is the same."""
    return any(each.get("partitioned", each["unreachable"]) for each in event["traffic"])
