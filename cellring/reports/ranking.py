"""Puts a drill's events in order of the harm that they did."""

from cellring.reports.result import DrillResult, EventResult


def worst_first(result: DrillResult) -> list[EventResult]:
    """By outage. A sweep never mends its cut, so there a partition outranks any outage."""

    def harm(event: EventResult) -> tuple[bool, float]:
        partitioned = any(each.get("partitioned") for each in event["traffic"])
        return result["sweep"] and partitioned, event["outage_ms"]

    return sorted(result["events"], key=harm, reverse=True)
