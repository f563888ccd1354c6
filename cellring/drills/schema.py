"""The shape of a drill file. Every scalar arrives as the text that was typed."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from cellring import units
from cellring.errors import unknown
from cellring.traffic.endpoints import MAX_SIZE, MIN_SIZE

MAX_DURATION = 24 * 3600


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Seconds = Annotated[float, BeforeValidator(lambda text: units.seconds(str(text)))]
Megabits = Annotated[float, BeforeValidator(lambda text: units.megabits(str(text)))]
Names = Annotated[list[str], BeforeValidator(_listed)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    @classmethod
    def keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]


class TrafficEntry(_Section):
    kind: Literal["udp", "tcp", "broadcast", "all-to-all", "permutation", "incast"]
    name: str | None = None
    sources: Names = Field([], alias="from")
    targets: Names = Field([], alias="to")
    among: Names = []
    rate: str | None = None
    size: int = Field(64, ge=MIN_SIZE, le=MAX_SIZE)

    @model_validator(mode="after")
    def _has_its_ends(self) -> "TrafficEntry":
        needed, optional = {
            "broadcast": ({"from"}, set()),
            "incast": ({"to"}, {"from"}),
            "all-to-all": (set(), {"among"}),
            "permutation": (set(), {"among"}),
        }.get(self.kind, ({"from", "to"}, set[str]()))
        ends = {"from": self.sources, "to": self.targets, "among": self.among}
        present = {key for key, names in ends.items() if names}
        for key in sorted(needed - present):
            raise ValueError(f"{self.kind} traffic needs `{key}`")
        for key in sorted(present - needed - optional):
            raise ValueError(f"{self.kind} traffic takes no `{key}`")
        return self


class Target(_Section):
    name: str | None = None
    used_by: str | None = None
    random: Literal["cable", "server", "switch"] | None = None
    count: int = Field(1, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _plain_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_thing(self) -> "Target":
        if sum(each is not None for each in (self.name, self.used_by, self.random)) != 1:
            raise ValueError("give a name, or {used_by: STREAM}, or {random: cable}")
        if self.count != 1 and not self.random:
            raise ValueError("`count` goes with `random`")
        return self


Targets = Annotated[list[Target], BeforeValidator(_listed)]


class EventEntry(_Section):
    at: Seconds
    fail: Targets = []
    restore: Targets = []
    flap: Targets = []
    silent: bool = False
    times: int = Field(3, ge=1, le=10_000)
    every: Seconds = Field(0.2, ge=0.01)

    @model_validator(mode="after")
    def _does_one_thing(self) -> "EventEntry":
        if sum(map(bool, (self.fail, self.restore, self.flap))) != 1:
            raise ValueError("an event needs exactly one of `fail`, `restore` and `flap`")
        if not self.flap and self.model_fields_set & {"times", "every"}:
            raise ValueError("`times` and `every` go with `flap`")
        return self


class Expect(_Section):
    outage: Seconds | None = None
    loss: Annotated[str, Field(pattern=r"^([0-9]+|[0-9]*\.?[0-9]+ *%)$")] | None = None
    duplicates: int = Field(default=0, ge=0)
    throughput: Megabits | None = None


class Drill(_Section):
    version: Literal["1"] = "1"
    name: str | None = None
    topology: str
    duration: Annotated[Seconds, Field(gt=0, le=MAX_DURATION)] | None = None
    seed: int = 0
    repeats: int = Field(1, ge=1, le=1_000)
    sweep: bool = False
    capture: Names = []
    traffic: Annotated[list[TrafficEntry], BeforeValidator(_listed)] = []
    events: Annotated[list[EventEntry], BeforeValidator(_listed)] = []
    expect: Expect = Expect()

    routing: str | None = None
    broadcast: str | None = None
    protection: bool | None = None
    framework: str | None = None
    bfd: Seconds | None = None
    datapath: str | None = None
    bandwidth: Megabits | None = None
    delay: Seconds | None = None


_SECTIONS: dict[object, type[_Section]] = {
    "traffic": TrafficEntry,
    "events": EventEntry,
    "expect": Expect,
    **dict.fromkeys(("fail", "restore", "flap"), Target),
}


def explain(error: Any) -> str:
    """One of Pydantic's errors, in the file's own terms."""
    *outer, key = [part for part in ("the file", *error["loc"]) if isinstance(part, str)]
    match error["type"]:
        case "extra_forbidden":
            return str(unknown("key", key, _SECTIONS.get(outer[-1], Drill).keys()))
        case "missing":
            return f"`{key}` is missing"
        case "literal_error":
            choices = re.findall("'(.*?)'", error["ctx"]["expected"])
            return str(unknown(key, str(error["input"]), choices))
        case "string_pattern_mismatch":
            return "loss must be a number of packets, or a share like 0.5%"
        case "value_error":
            return str(error["ctx"]["error"])
        case "model_type":
            return f"{key} must hold `key: value` pairs"
    return f"{key}: {error['msg'].replace('Input', 'it')}, not {error['input']!r:.60}"
