"""What happened in a drill and why, in the few sentences that lead its report."""

from collections.abc import Iterator

from cellring.reports.causes import Causes, packets_by_stage, worst_stage
from cellring.reports.names import Names, as_shown
from cellring.reports.ranking import cables_by_harm, failures_of, missed, troubled_streams
from cellring.reports.result import DrillResult, Limits, StreamResult
from cellring.reports.settings import limits_of
from cellring.reports.stages import Stage, stages_of
from cellring.reports.wording import (
    counted,
    listing,
    milliseconds,
    no_path_ms,
    outage_in_words,
    resolution_ms,
    uncounted_packets,
    why_incomplete,
)
from cellring.topologies.model.plain_text import plain_text


class Story:
    """A stored result, made ready to be told.

    Attributes:
        result: `stored`, in the names that a report shows.
        troubled: the streams that were harmed or failed the drill, worst first.
        worst_stage: the one that did most harm to the first of those.
    """

    def __init__(self, stored: DrillResult) -> None:
        self.stored, self.result = stored, as_shown(stored)
        self.names = Names(self.result["layout"])
        self.streams = {stream["name"]: stream for stream in self.result["traffic"]}
        self.stages = list(stages_of(self.result, stored))
        self.causes = Causes(self.result, self.names)
        self.troubled = troubled_streams(self.result)
        self.worst_stage = worst_stage(self.troubled[0], self.stages) if self.troubled else None
        self.has_rounds = any(stage.round > 1 for stage in self.stages)

    def lead(self) -> dict[str, str]:
        """A sentence or two under each of a few headings."""
        return dict(self._lead())

    def title_of(self, stage: Stage) -> str:
        """Such as `fail h3-h16, at 2 s`."""
        in_round = f" of round {stage.round}" if self.has_rounds else ""
        if stage.event is None:
            return f"the start{in_round}"
        if self.result["sweep"]:
            return stage.event["name"]
        return f"{stage.event['name']}, at {round(stage.event['at'], 2):g} s{in_round}"

    def _lead(self) -> Iterator[tuple[str, str]]:
        if why := why_incomplete(self.result):
            yield "incomplete", f"The drill {why}, so its figures cover only what it got to."
        if self.result["sweep"] and self.result["events"]:
            yield "worst cable", self._worst_cable()
        if self.streams:
            yield "streams", self._extent()
        if self.troubled:
            yield from self._worst_stream(self.troubled[0])
        finished = [each for each in self.result.get("workloads", []) if each["completion_s"]]
        if finished:
            slowest = max(finished, key=lambda each: each["completion_s"] or 0)
            yield "slowest work", "{name} took {completion_s:,.3f} s.".format(**slowest)
        yield "limits", self._limits()

    def _worst_cable(self) -> str:
        cables = cables_by_harm(self.result)
        if vital := [cable.name for cable in cables if cable.partitions]:
            return f"Cutting {'any of ' if vital[1:] else ''}{listing(vital)} leaves no path."
        if not cables[0].outage_ms:
            return f"None of the {counted(len(cables), 'cable')} caused an outage."
        return f"{cables[0].name}, with an outage of {milliseconds(cables[0].outage_ms)}."

    def _extent(self) -> str:
        streams = list(self.streams.values())
        if losing := sum(1 for stream in streams if missed(stream)):
            sentence = f"Packets were lost in {losing:,} of {counted(len(streams), 'stream')}."
        else:
            gap = milliseconds(max(map(resolution_ms, streams)))
            sentence = f"None lost a packet on an intact path. Outages under {gap} may go unseen."
        if cut_off := sum(1 for stream in streams if stream.get("partitioned")):
            longest = milliseconds(max(no_path_ms(stream, stream) or 0 for stream in streams))
            sentence += f" {cut_off:,} had no path, for up to {longest} in all."
        return " ".join([sentence, *uncounted_packets(streams)])

    def _worst_stream(self, stream: StreamResult) -> Iterator[tuple[str, str]]:
        facts = []
        if missed(stream):
            facts.append(f"missed {missed(stream):,} of {counted(stream['sent'], 'packet')}")
            facts.append(f"was out for {outage_in_words(stream['outage_ms'], stream)}")
        if missed(stream) and not stream["recovered"]:
            facts.append("never recovered")
        if stream["duplicates"]:
            facts.append(f"had {counted(stream['duplicates'], 'duplicate')}")
        facts = facts or failures_of(stream, self.result)[:1]
        yield "worst stream", f"{stream['name']} {listing(facts)}."
        if stage := self.worst_stage:
            packets = packets_by_stage(stream, self.stages)[stage]
            share = f", which cost it {counted(packets, 'packet')}" if packets else ""
            if stage.event:
                yield "hurt most by", f"{self.title_of(stage)}{share}."
            yield "why", str(self.causes.of(stream, stage))

    def _limits(self) -> str:
        known = limits_of(self.stored)
        if known is None:
            return "Those under `expect` in the drill file."
        limits, of_entries = known
        sentences = [f"{_in_words(limits)}."]
        keys = {key for each in (limits, *of_entries.values()) for key in each}
        if self.streams and not keys & {"outage", "loss"}:
            sentences.append("Outage and loss had no limit.")
        sentences += (f"For {entry}: {_in_words(own)}." for entry, own in of_entries.items())
        return plain_text(" ".join(sentences))


def _in_words(limits: Limits) -> str:
    bounds = {"throughput": "at least ", "partitions": ""}
    return ", ".join(f"{key} {bounds.get(key, 'at most ')}{value}" for key, value in limits.items())
