"""How a lab stands: what its keeper sees, and the one place that judges it."""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypedDict

from cellring.controller.planning.ring_description import RingsDescription
from cellring.controller.report import ControllerReport, Incident, Phase, Repair
from cellring.lab.fault_names import Direction, Site, site_name
from cellring.lab.options import LabOptions
from cellring.listing import some_of
from cellring.topologies import Cable, Fabric, Network
from cellring.topologies.model.cable_settings import CableSettings

ControllerState = Literal["running", "stopped", "suspended", "hung", "crashed", "none"]
"""`stopped` by `fail controller`; `suspended` by a signal such as SIGSTOP; `hung` if a user's
controller runs but has not responded for seconds."""

NO_RULES = "no rules"
"""The one finding about a bridge that need not be an error."""

APP_GRACE = 3.0  # seconds for a user's app to give its first rule to every bridge
USUAL_SILENCE = 1.0  # seconds


@dataclass(frozen=True)
class Snapshot:
    controller: ControllerState
    controller_pid: int | None
    report: ControllerReport
    """The controller's latest, which it may have made before it stopped."""
    report_age: float
    is_steady: bool
    """The controller did nothing while the bridges were being read."""
    down_cables: frozenset[Cable]
    """Those with no carrier."""
    silent_cables: frozenset[Cable]
    """Those that drop every frame, one way or both, but keep their carrier."""
    one_way: frozenset[Direction]
    degraded: Mapping[Site, CableSettings]
    findings: Mapping[str, Collection[int]]
    """What is wrong with bridges, in words, and the nodes that it is wrong with."""
    errors: tuple[Incident, ...]
    controller_silence: float
    """The seconds since a user's controller last responded."""
    has_lost_gateway: bool

    @property
    def cut(self) -> frozenset[Cable]:
        """The cables that carry nothing, or nothing one way."""
        return self.down_cables | self.silent_cables

    def noticeable(self, options: LabOptions) -> frozenset[Cable]:
        """The cut cables that bridges can tell are cut."""
        return self.cut if options.bfd else self.down_cables


class LastRepair(TypedDict):
    at: str
    took_ms: float
    rules_sent: int


class Status(TypedDict):
    """What `cellring status --json` prints."""

    lab: str
    spec: str
    pid: int
    """Of the lab's first process."""
    converged: bool
    """There are no `problems`."""
    settled: bool
    """Waiting will change nothing, whether or not the lab has converged."""
    problems: list[str]
    """Unless the lab has `settled`, the last says what is under way."""
    faults: list[str]
    one_way: list[str]
    """The directions that have failed, such as `h3>h16`. Their cables are among the `faults`."""
    degraded: dict[str, dict[str, str | float]]
    """What `degrade` has done, such as `{"h0-h4": {"loss": "5%"}}`."""
    controller: ControllerState
    controller_pid: int | None
    """As processes within the lab know it."""
    controlled_by: str
    """`cellring`, or the user's apps, rules or outside controller."""
    framework: str | None
    datapath: str
    """`user` or `kernel`."""
    unreachable: list[str]
    """The bridges that have a live cable but no connection to the controller."""
    ring: RingsDescription | None
    rules: int | None
    version: int | None
    repairs: list[Repair]
    last_repair: LastRepair | None
    errors: list[str]
    """What has gone wrong since the lab started, oldest first, even if it has been put right."""


def status_of(seen: Snapshot, fabric: Fabric, options: LabOptions, name: str, pid: int) -> Status:
    report = seen.report
    awaited = _awaited(seen, fabric, options)
    problems = list(_problems(seen, fabric))
    if awaited:
        problems.append(awaited)
    return Status(
        lab=name,
        spec=fabric.spec,
        pid=pid,
        converged=not problems,
        settled=not awaited,
        problems=problems,
        faults=Network(fabric, seen.cut).faults(),
        one_way=sorted(site_name(way, fabric) for way in seen.one_way),
        degraded={
            site_name(site, fabric): settings.described()
            for site, settings in seen.degraded.items()
        },
        controller=seen.controller,
        controller_pid=seen.controller_pid,
        controlled_by=options.controlled_by,
        framework=options.framework,
        datapath=options.datapath,
        unreachable=[fabric.bridge(node) for node in report.unreachable],
        ring=report.ring,
        rules=report.rules,
        version=report.version,
        repairs=list(report.repairs),
        last_repair=_readable(report.repairs[-1]) if report.repairs else None,
        errors=[error.text for error in seen.errors],
    )


def breakages(status: Status) -> list[str]:
    """The lasting problems that nobody asked for: not a stopped controller, nor empty bridges."""
    lasting = status["problems"] if status["settled"] else status["problems"][:-1]
    asked_for = _about_controller("stopped")
    return [each for each in lasting if each != asked_for and not each.endswith(NO_RULES)]


def about_bridges(fabric: Fabric, nodes: Collection[int], finding: str) -> str:
    names = some_of([fabric.bridge(node) for node in sorted(nodes)])
    return f"{names}: {finding}"


def _about_controller(state: ControllerState) -> str:
    return "the controller has crashed" if state == "crashed" else f"the controller is {state}"


def _problems(seen: Snapshot, fabric: Fabric) -> Iterator[str]:
    if seen.controller not in ("running", "none"):
        yield _about_controller(seen.controller)
    if seen.has_lost_gateway:
        yield "the gateway to the machine's network has died"
    if seen.report.exception:
        yield f"the app raised {seen.report.exception}"
    if seen.report.planning_error:
        yield f"the bridges keep their last rules: {seen.report.planning_error}"
    for finding, nodes in seen.findings.items():
        yield about_bridges(fabric, nodes, finding)
    if seen.controller == "running" and seen.report.unreachable:
        yield about_bridges(fabric, seen.report.unreachable, "no connection to the controller")


def _awaited(seen: Snapshot, fabric: Fabric, options: LabOptions) -> str | None:
    """What is still under way, if anything."""
    if seen.controller != "running":
        return None
    if options.has_other_controller and seen.report.unreachable:
        ailing = {
            node for what, nodes in seen.findings.items() if what != NO_RULES for node in nodes
        }
        if ailing.issuperset(seen.report.unreachable):
            return None
    if seen.report.phase is not Phase.IDLE:
        return f"the controller is {seen.report.phase.value}"
    if seen.controller_silence > USUAL_SILENCE:
        return "the controller has yet to respond"
    if not seen.is_steady:
        return "the controller has only just been at work"
    if not options.is_ours:
        is_early = NO_RULES in seen.findings and seen.report_age < APP_GRACE
        return "the app has only just connected" if is_early else None
    # The controller may be content only because it has yet to hear of the latest fault.
    for cable in sorted(seen.noticeable(options) ^ seen.report.heard_down):
        if not set(cable) <= set(seen.report.unreachable):
            return f"the controller has yet to hear about {fabric.cable_name(cable)}"
    return None


def _readable(repair: Repair) -> LastRepair:
    seconds_ago = time.monotonic() - repair["confirmed_at"]
    when = datetime.fromtimestamp(time.time() - seconds_ago).astimezone()
    return LastRepair(
        at=when.isoformat(timespec="seconds"),
        took_ms=round(1000 * (repair["confirmed_at"] - repair["heard_at"]), 1),
        rules_sent=repair["rules_sent"],
    )
