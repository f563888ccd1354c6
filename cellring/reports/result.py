"""The shape of a drill's result: plain dictionaries, as `result.json` holds them.

Keys are only ever added to a format. Those that a stored result may lack are declared apart, in
the classes with `total=False`.
"""

from typing import Any, TypedDict

from cellring.pictures.layout import Layout
from cellring.traffic.checks import CheckResult
from cellring.traffic.percentiles import Percentiles

FORMAT = 1


class _NewerFigures(TypedDict, total=False):
    background: int
    """Steady, scattered loss, as from congestion. Only a whole stream's `lost` includes it."""
    partitioned: int
    """Packets, other than `lost` ones, that had no path although both ends were alive."""
    excused: int
    """Packets whose sender, or whose every receiver, had itself been failed."""
    avoidable_outage_ms: float
    """Like `outage_ms`, without the time in which there was no path."""
    latency_ms: Percentiles | None
    """One way, of the packets that arrived. None if none did."""


class Figures(_NewerFigures):
    """What became of one stream's packets, over a whole drill or between two events."""

    name: str
    sent: int
    lost: int
    """Packets that a receiver missed although some path to it was intact."""
    unreachable: int
    """Packets that had no path to any receiver, whether or not the ends were alive."""
    duplicates: int
    reordered: int
    outage_ms: float
    """The longest time for which one receiver missed every packet while both ends were alive."""


# `from` is a keyword, so these keys cannot be written as a class.
_Ends = TypedDict("_Ends", {"from": str, "to": str | None})


class _OptionalStreamKeys(TypedDict, total=False):
    entry: str | None
    """The name, or else the kind, of the drill file's entry that made the stream."""
    dropped_locally: int
    """Packets that the drill's own sockets dropped. They are never counted as lost."""
    megabits: float
    """For TCP, the mean rate in Mbit/s."""
    stall_ms: float
    """For TCP, the longest time with no data."""


class StreamResult(Figures, _Ends, _OptionalStreamKeys):
    """One stream over all rounds: counts add up, and everything else is the worst round's."""

    kind: str
    rate: float
    recovered: bool
    """False if it was still being lost at the end, although it had a path."""
    doubts: list[str]
    """Why the figures are not a measurement of the network."""


class FlowFigures(TypedDict):
    """What became of a workload's TCP flows. The four fates add up to `count`."""

    count: int
    finished: int
    excused: int
    """The server at one end had been failed."""
    partitioned: int
    """Both ends were alive, with no path between them."""
    unfinished: int
    error: str | None
    """What broke the first unfinished flow that did not simply run out of time."""


class ProgramFigures(TypedDict):
    host: str
    command: list[str]
    background: bool
    started: bool
    exit_status: int | None
    """Negative for a signal. None if it was still running when the drill ended."""
    expected_status: int
    output: str
    """The end of what it printed."""
    output_file: str


class _OptionalWorkloadKeys(TypedDict, total=False):
    program: ProgramFigures
    """For `run`. The other keys here are for every other kind."""
    flows: FlowFigures
    flow_s: Percentiles | None
    """From the workload's start until each finished flow's last byte arrived."""
    bytes: int
    """Received, by all flows together."""
    megabits: float
    """`bytes` over the workload's time, in Mbit/s."""
    congestion_control: str | None
    algorithm: str
    correct: bool | None
    """Whether a collective left the right data on every member. None if it did not complete."""


class WorkloadResult(_OptionalWorkloadKeys):
    """One finite entry or program, in one round."""

    name: str
    kind: str
    round: int
    at: float
    completion_s: float | None
    """From its start to its end. None if it did not get there."""


class MachineResult(TypedDict):
    """What the machine did while traffic ran."""

    limited: bool
    """Whether the machine, rather than the fabric, may have set the figures."""
    reasons: list[str]
    safe_megabits: float | None
    """If it did, a cable rate that it should be able to carry."""
    processor_busy: float | None
    """The mean share of the processors' time in use. None for a drill too short to tell."""
    processor_saturated: float
    """The share of the time in which they were at least 90% busy."""
    busiest_process: float
    """The share of one processor that the busiest daemon, or the drill itself, took."""
    dropped_outside_queues: int


class Faults(TypedDict):
    """What stood failed or degraded. A server whose cables are all cut is not itself listed."""

    failed: list[str]
    silent: list[str]
    one_way: list[str]
    degraded: dict[str, str]
    """For each cable, direction or node, its settings in words."""
    controller_is_stopped: bool


class _NewerPeriodKeys(TypedDict, total=False):
    faults: Faults
    routes: dict[str, list[str]]
    """For the worst streams, the nodes on the route that cellring's controller had planned."""


class EventResult(_NewerPeriodKeys):
    """An event, and the time from it until the next."""

    round: int
    name: str
    at: float
    """Seconds from the start of the round."""
    detection_ms: float | None
    repair_ms: float | None
    rules_changed: int
    outage_ms: float
    traffic: list[Figures]


class Baseline(_NewerPeriodKeys):
    """The time before a round's first event."""

    round: int
    outage_ms: float
    traffic: list[Figures]


class _OptionalTimelineKeys(TypedDict, total=False):
    partitioned: list[int]
    megabits: list[float | None]


class Timeline(_OptionalTimelineKeys):
    """One stream's figures for each step of a round."""

    name: str
    delivered: list[int]
    lost: list[int]


class View(TypedDict):
    """The network as it stood between two events. Rings and paths are the names of nodes."""

    after_events: int
    faults: list[str]
    rings: list[list[str]]
    paths: dict[str, list[str]]


class RoundResult(TypedDict):
    step: float
    """Seconds between the points of a timeline."""
    timelines: list[Timeline]
    views: list[View]


class CableLoad(TypedDict):
    frames: int
    bytes: int


class CaptureResult(TypedDict):
    cable: str
    file: str
    frames: int
    dropped: int
    """Frames that came faster than they could be written."""
    error: str | None


Limits = dict[str, str]
"""The keys of `expect` that had a value, as a drill file would give them."""


class Origin(TypedDict):
    """How the drill was started."""

    path: str | None
    """Of the drill file, as it was given."""
    overridden: list[str]
    """The lab options that the caller gave."""
    warm_up_s: float | None
    """The caller's limit on the warm-up."""
    lab: str | None
    """The name of the lab, if it was up already."""
    run_file: str | None
    """For one run of a grid, the text of a drill file that holds that run alone."""


class _NewerMeasurements(TypedDict, total=False):
    expect: Limits
    expect_of_entry: dict[str, Limits]
    """For the entries under `traffic` that have other limits than the drill's."""
    origin: Origin
    workloads: list[WorkloadResult]
    machine: MachineResult
    lossy_cables: list[str]
    """Those that have a `loss` of their own, from the graph file or the list of `cables`."""
    before_events: list[Baseline]
    captures: list[CaptureResult]
    controlled_by: str
    """`cellring`, or the user's apps, rules or outside controller."""
    warm_up_s: float | None
    """How long traffic took to flow at first, under a controller that is not cellring's."""
    errors: list[str]
    """What died, was changed by hand, or was refused or raised, without the drill's asking."""


class Measurements(_NewerMeasurements):
    format: int
    name: str
    topology: str
    notes: list[str]
    finished: str
    interrupted: bool
    sweep: bool
    seed: int
    options: dict[str, Any]
    """The fields of `LabOptions`."""
    file: str | None
    """The drill file's text."""
    versions: dict[str, str]
    checks: list[CheckResult]
    traffic: list[StreamResult]
    events: list[EventResult]
    rounds: list[RoundResult]
    load: dict[str, CableLoad]
    layout: Layout


class DrillResult(Measurements):
    """What `drill` returns and `cellring drill --json` prints."""

    passed: bool
    failures: list[str]
    tests: dict[str, list[str]]
    """For each thing that was judged, the reasons why it failed."""
