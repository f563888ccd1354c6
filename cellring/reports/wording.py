"""Figures in words, the same in the terminal and on the page."""

from collections.abc import Collection, Iterator, Sequence

from cellring.listing import some_of
from cellring.reports.ranking import unexplained
from cellring.reports.result import DrillResult, Figures, StreamResult

MAX_LISTED = 4
FEW_PACKETS = 10  # an outage of fewer is known to no better than a tenth


def why_incomplete(result: DrillResult) -> str | None:
    """Why the drill did not run to its end, if it did not."""
    if result["interrupted"]:
        return "was interrupted"
    reasons = result["tests"].get("the drill", [])
    return "stopped early" if any(why.startswith("stopped") for why in reasons) else None


def resolution_ms(stream: StreamResult) -> float:
    """The gap between the stream's packets. No outage can be timed more finely."""
    return round(1000 / stream["rate"], 3)


def no_path_ms(figures: Figures, stream: StreamResult) -> float | None:
    """In all, with both ends alive. None for a result that does not tell that from a dead end."""
    if "partitioned" not in figures:
        return None
    return round(1000 * figures["partitioned"] / stream["rate"], 1)


def outage_in_words(outage_ms: float, stream: StreamResult) -> str:
    """
    >>> outage_in_words(500, {"rate": 2})
    '500 ms (1 packet at 2 a second)'
    >>> outage_in_words(48.2, {"rate": 1000})
    '48.2 ms (to within 1 ms)'
    """
    packets = round(outage_ms * stream["rate"] / 1000)
    if 0 < packets < FEW_PACKETS:
        detail = f"{counted(packets, 'packet')} at {stream['rate']:,g} a second"
    else:
        detail = f"to within {milliseconds(resolution_ms(stream))}"
    return f"{milliseconds(outage_ms)} ({detail})"


def uncounted_packets(traffic: Collection[Figures]) -> Iterator[str]:
    """A sentence on the packets that did not arrive but count as no harm, if there were any."""
    if excused := sum(each.get("excused", 0) for each in traffic):
        yield f"{counted(excused, 'packet')} had a failed sender or receiver, and did not count."
    if either := sum(map(unexplained, traffic)):
        yield f"{counted(either, 'packet')} had no path, or a failed end."


def milliseconds(value: float) -> str:
    return f"{value:,.0f} ms" if value >= 100 else f"{value:.3g} ms"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def listing(items: Sequence[str]) -> str:
    """
    >>> listing(["a", "b"]), listing(list("abcdef"))
    ('a and b', 'a, b, c and 3 more')
    """
    if len(items) > MAX_LISTED:
        return some_of(items, MAX_LISTED - 1)
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
