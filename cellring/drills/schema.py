"""The shape of a drill file. Every scalar arrives as the text that was typed."""

import math
import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    create_model,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from cellring import units
from cellring.document import missing_space
from cellring.drills.scenario import MAX_DURATION
from cellring.errors import unknown
from cellring.lab.options import LabOptions
from cellring.options import declared
from cellring.topologies.model.plain_text import plain_text
from cellring.traffic.endpoints import MAX_SIZE, MIN_SIZE

MAX_BYTES = 10**12


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _in_lower_case(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_in_lower_case)
Seconds = Annotated[float, BeforeValidator(lambda text: units.seconds(str(text)))]
Megabits = Annotated[float, BeforeValidator(lambda text: units.megabits(str(text)))]
Bytes = Annotated[int, BeforeValidator(lambda text: units.byte_count(str(text)))]
Word = Annotated[str, StringConstraints(strip_whitespace=False)]
Names = Annotated[list[str], BeforeValidator(_listed)]
Title = Annotated[str, AfterValidator(plain_text)]

# For each kind of stream, the ends that it must be given and those that it may be.
_ENDS: dict[str, tuple[set[str], set[str]]] = {
    "udp": ({"from", "to"}, set()),
    "tcp": ({"from", "to"}, set()),
    "broadcast": ({"from"}, set()),
    "incast": ({"to"}, {"from"}),
    "all-to-all": (set(), {"among"}),
    "permutation": (set(), {"among"}),
}
# For each kind of workload, the keys that it must be given and those that it may be.
_WORKLOAD_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "transfer": ({"bytes", "from", "to"}, set()),
    "shuffle": ({"bytes"}, {"among"}),
    "permutation": ({"bytes"}, {"among"}),
    "incast": ({"bytes", "to"}, {"from"}),
    "all-reduce": ({"bytes"}, {"among", "algorithm"}),
    "broadcast": ({"bytes", "from"}, {"among", "algorithm"}),
    "run": ({"host", "command"}, {"background", "exit_status"}),
}
KINDS = tuple(_ENDS | _WORKLOAD_KEYS)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _blank_is_unset(cls, given: Any) -> Any:
        """A blank key that is not known stays, so that it is refused."""
        if not isinstance(given, dict):
            return given
        blank = {key for key in cls.known_keys() if given.get(key, "") is None}
        return {key: value for key, value in given.items() if key not in blank}


class Expect(_Section):
    outage: Seconds | None = None
    loss: Annotated[str, Field(pattern=r"^([0-9]+|[0-9]*\.?[0-9]+ *%)$")] | None = None
    duplicates: int = Field(default=0, ge=0)
    throughput: Megabits | None = None
    latency: Seconds | None = None
    completion: Seconds | None = None
    partitions: Annotated[Literal["allowed", "counted"], AnyCase] = "counted"

    @model_validator(mode="before")
    @classmethod
    def _no_limit_is_blank(cls, given: Any) -> Any:
        """Elsewhere a blank key takes its default. Here it would let any drill pass."""
        for key in cls.known_keys():
            if isinstance(given, dict) and given.get(key, "") is None:
                raise ValueError(f"`{key}` has no value: give it one, or leave the key out")
        return given


class TrafficEntry(_Section):
    kind: Annotated[str, AnyCase]
    name: Title | None = None
    sources: Names = Field([], alias="from")
    targets: Names = Field([], alias="to")
    among: Names = []
    rate: str | None = None
    size: int = Field(64, ge=MIN_SIZE, le=MAX_SIZE)
    bytes: Annotated[Bytes, Field(ge=1, le=MAX_BYTES)] | None = None
    algorithm: Annotated[str, AnyCase] = "ring"
    at: Seconds = Field(0.0, le=MAX_DURATION)
    host: str | None = None
    command: list[Word] = []
    background: bool = False
    exit_status: int = Field(0, ge=0, le=255)
    expect: Expect = Expect()

    @property
    def is_workload(self) -> bool:
        """Whether it is work with an end or a program, rather than a steady stream."""
        return self.kind in _WORKLOAD_KEYS and (self.kind not in _ENDS or self.bytes is not None)

    @property
    def is_finite(self) -> bool:
        return self.is_workload and not self.background

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)
        return kind

    @field_validator("command", mode="before")
    @classmethod
    def _is_words(cls, command: Any) -> Any:
        if isinstance(command, str):
            raise ValueError("no shell reads a command: give its words, like [ping, -c1, h3]")
        if isinstance(command, list) and any("\0" in word for word in command):
            raise ValueError("a command cannot hold a null character")
        return command

    @model_validator(mode="after")
    def _has_its_keys(self) -> "TrafficEntry":
        if self.is_workload:
            needed, optional = _WORKLOAD_KEYS[self.kind]
            optional = optional | {"at"}
        else:
            needed, optional = _ENDS[self.kind]
            optional = optional | {"rate", "size"}
        given = self.model_dump(by_alias=True, exclude_unset=True)
        present = {key for key, value in given.items() if value != []}
        if missing := needed - present:
            raise ValueError(f"{self.kind} traffic needs `{min(missing)}`")
        if unwanted := present - needed - optional - {"kind", "name", "expect"}:
            form = ""
            if self.kind in _ENDS and self.kind in _WORKLOAD_KEYS:
                form = " with `bytes`" if self.is_workload else " without `bytes`"
            raise ValueError(f"{self.kind} traffic{form} takes no `{min(unwanted)}`")
        return self


class Target(_Section):
    name: str | None = None
    used_by: Title | None = None
    random: Annotated[Literal["cable", "server", "switch"], AnyCase] | None = None
    count: str = "1"

    def count_among(self, candidates: int) -> int:
        """A share is rounded to the nearest whole number, but only 0% chooses none."""
        if not self.count.endswith("%"):
            return int(self.count)
        share = float(self.count.removesuffix("%")) / 100
        return max(1, math.floor(share * candidates + 0.5)) if share else 0

    @field_validator("count")
    @classmethod
    def _is_number_or_share(cls, count: str) -> str:
        if not re.fullmatch(r"[0-9]{1,9}|[0-9]{0,9}\.?[0-9]{1,9} *%", count):
            raise ValueError(f"count is a whole number, or a share like 5%, not {count!r}")
        return count

    @model_validator(mode="before")
    @classmethod
    def _plain_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_one_thing(self) -> "Target":
        given = [each for each in (self.name, self.used_by, self.random) if each is not None]
        if len(given) != 1:
            raise ValueError("give a name, or {used_by: STREAM}, or {random: cable}")
        if self.count != "1" and not self.random:
            raise ValueError("`count` goes with `random`")
        return self


Targets = Annotated[list[Target], BeforeValidator(_listed)]


class _Degradable(_Section):
    """`CableSettings` checks the values."""

    bandwidth: str | None = None
    delay: str | None = None
    loss: str | None = None


class CablesEntry(_Degradable):
    cables: Annotated[Names, Field(min_length=1)]
    queue: str | None = None
    weight: str | None = None


class EventEntry(_Degradable):
    at: Seconds
    fail: Targets = []
    degrade: Targets = []
    restore: Targets = []
    flap: Targets = []
    silent: bool = False
    times: int = Field(3, ge=1, le=10_000)
    every: Seconds = Field(0.2, ge=0.01)

    @model_validator(mode="after")
    def _does_one_thing(self) -> "EventEntry":
        actions = [each for each in (self.fail, self.degrade, self.restore, self.flap) if each]
        if len(actions) != 1:
            raise ValueError(
                "an event needs exactly one of `fail`, `restore`, `flap` and `degrade`"
            )
        if self.degrade and (self.silent or not self.settings):
            raise ValueError("`degrade` takes `loss`, `bandwidth` or `delay`, and no `silent`")
        if self.settings and not self.degrade:
            raise ValueError("in an event, `loss`, `bandwidth` and `delay` go with `degrade`")
        if not self.flap and self.model_fields_set & {"times", "every"}:
            raise ValueError("`times` and `every` go with `flap`")
        return self

    @property
    def settings(self) -> dict[str, str]:
        return self.model_dump(include=set(_Degradable.model_fields), exclude_none=True)


def _lab_keys() -> dict[str, Any]:
    """A key for each field of `LabOptions`, which checks the values itself."""
    keys: dict[str, Any] = {}
    for name, option in declared(LabOptions).items():
        if option.repeats:
            keys[name] = (Names | None, None)
        elif option.metavar:
            keys[name] = (str | None, None)
        else:
            keys[name] = (bool | None, None)
    return keys


if TYPE_CHECKING:
    _WithLabKeys = _Section
else:
    _WithLabKeys = create_model("LabKeys", __base__=_Section, **_lab_keys())


class Drill(_WithLabKeys):
    matrix: None = None
    """A grid takes this out before each of its drills is read."""
    version: Literal["1"] = "1"
    name: Title | None = None
    topology: str | None = None
    warm_up: Annotated[Seconds, Field(le=MAX_DURATION)] | None = None
    duration: Annotated[Seconds, Field(gt=0, le=MAX_DURATION)] | None = None
    seed: int = 0
    repeats: int = Field(1, ge=1, le=1_000)
    sweep: bool = False
    cables: Annotated[list[CablesEntry], BeforeValidator(_listed)] = Field([])
    capture: Names = Field([])
    files: Names = Field([])
    traffic: Annotated[list[TrafficEntry], BeforeValidator(_listed)] = Field([])
    events: Annotated[list[EventEntry], BeforeValidator(_listed)] = Field([])
    expect: Expect = Expect()


_SECTIONS: dict[object, type[_Section]] = {
    "traffic": TrafficEntry,
    "cables": CablesEntry,
    "events": EventEntry,
    "expect": Expect,
    **dict.fromkeys(("fail", "degrade", "restore", "flap"), Target),
}


def explain(error: ErrorDetails) -> str:
    """One of Pydantic's errors, in the file's own terms."""
    *outer, key = [part for part in ("the file", *error["loc"]) if isinstance(part, str)]
    match error["type"]:
        case "extra_forbidden":
            return str(unknown("key", key, _SECTIONS.get(outer[-1], Drill).known_keys()))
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
            return missing_space(str(error["input"])) or f"{key} must hold `key: value` pairs"
    return f"{key}: {error['msg'].replace('Input', 'it')}, not {error['input']!r:.60}"
