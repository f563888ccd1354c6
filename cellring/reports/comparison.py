"""Sets runs side by side: the settings that differ, and the figures that can be compared."""

from collections.abc import Mapping, Sequence

from cellring.lab.options import LabOptions
from cellring.options import declared
from cellring.reports.names import controlled_by, distinct_tails
from cellring.reports.ranking import unexplained
from cellring.reports.result import DrillResult
from cellring.reports.settings import as_typed, file_keys, lab_options
from cellring.reports.wording import why_incomplete
from cellring.topologies.model.plain_text import plain_text

UNSET, UNUSED = "none", "-"
_FILE_KEYS = ("duration", "repeats", "traffic", "events", "cables", "expect", "capture")


def differing_settings(results: Sequence[DrillResult]) -> dict[str, list[str]]:
    """For each setting on which the stored results disagree, its value in each."""
    settings = [_settings(result) for result in results]
    differing = {}
    for name in dict.fromkeys(name for each in settings for name in each):
        values = [each.get(name, [UNUSED]) for each in settings]
        if any(value != values[0] for value in values):
            texts = [text for value in values for text in value]
            short = dict(zip(texts, distinct_tails(texts), strict=True))
            differing[name] = [
                plain_text(", ".join(short[text] for text in value)) or UNSET for value in values
            ]
    return differing


def why_not_comparable(result: DrillResult) -> str | None:
    """Why the run's outage would flatter it, if it would."""
    streams = result["traffic"]
    if why := why_incomplete(result):
        return why.removeprefix("was ")
    if not streams:
        return "no streams"
    return "not measured" if any(stream["doubts"] for stream in streams) else None


def has_recovered(result: DrillResult) -> bool:
    """If not, its outage ended only because the drill did."""
    return all(stream["recovered"] for stream in result["traffic"])


def may_understate_outage(result: DrillResult) -> bool:
    """A result that does not tell no path from a failed end counts neither as an outage."""
    return any(map(unexplained, result["traffic"]))


def completion_s(result: DrillResult) -> float | None:
    """The slowest workload's time. None unless the drill and all its finite work came to an end."""
    times = [
        each["completion_s"]
        for each in result.get("workloads", [])
        if not ("program" in each and each["program"]["background"])
    ]
    if not times or None in times or why_incomplete(result):
        return None
    return max(time or 0 for time in times)


def _settings(result: DrillResult) -> dict[str, list[str]]:
    keys, options = file_keys(result), lab_options(result)
    kind = "drill file" if result["file"] else "default drill"
    return {
        "topology": [result["topology"]],
        "controlled by": [controlled_by(result)],
        **{
            name: as_typed(name, options[name]) if name in options else [UNUSED]
            for name in declared(LabOptions)
        },
        "kind of drill": ["sweep" if result["sweep"] else kind],
        "warm_up": _warm_up(result),
        "seed": [str(result["seed"])],
        **{key: [_on_one_line(keys[key])] if keys.get(key) else [] for key in _FILE_KEYS},
        **{f"{name} version": [version] for name, version in result["versions"].items()},
    }


def _warm_up(result: DrillResult) -> list[str]:
    origin, in_file = result.get("origin"), file_keys(result).get("warm_up")
    if origin and origin["warm_up_s"] is not None:
        return [f"{origin['warm_up_s']:g}s"]
    return [str(in_file)] if in_file else []


def _on_one_line(value: object) -> str:
    """Keys are sorted, so that their order in a file makes no difference."""
    if isinstance(value, Mapping):
        pairs = (f"{key}: {_on_one_line(each)}" for key, each in sorted(value.items()))
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_on_one_line, value)) + "]"
    return str(value)
