"""Looks at the lab as it really is now: its processes, cables and bridges."""

from collections import defaultdict
from collections.abc import Iterator

from cellring.controller.openflow.cabling import mismatch
from cellring.controller.report import ControllerReport, Phase
from cellring.lab.inside.control import ControllerProcess
from cellring.lab.inside.errors import ErrorLog
from cellring.lab.inside.faults import Faults
from cellring.lab.inside.network import LabNetwork, in_parallel
from cellring.lab.inside.own_rules import OwnRules
from cellring.lab.inside.vswitch import VSwitch
from cellring.lab.status import NO_RULES, Snapshot, about_bridges
from cellring.rules import wire

GONE = "the bridge has been stopped or removed"
SILENT = "no answer"
REWIRED = "ports added or removed by hand"
UNPLUGGED = "the link to its host is down"
CHANGED = "rules changed by hand"

Findings = dict[str, list[int]]


class Monitor:
    def __init__(
        self,
        network: LabNetwork,
        controller: ControllerProcess,
        faults: Faults,
        own_rules: OwnRules | None,
        errors: ErrorLog,
    ) -> None:
        self._network, self._controller, self._faults = network, controller, faults
        self._own_rules, self._errors = own_rules, errors
        self._logged: Findings = {}

    def snapshot(self, read_bridges: bool) -> Snapshot:
        before = self._controller.report()
        findings = self._read_bridges(before) if read_bridges else {}
        report = self._controller.report()
        if report != before:  # it says that it is at work before it changes any bridge
            findings.pop(CHANGED, None)
        if read_bridges:
            if unplugged := self._faults.unplugged_hosts():
                findings[UNPLUGGED] = unplugged
            self._log(findings)
        findings |= self._ailing_daemons()
        record = self._faults.record(self._controller.state() == "stopped")
        return Snapshot(
            controller=self._controller.state(),
            controller_pid=self._controller.pid,
            report=report,
            report_age=self._controller.report_age(),
            is_steady=report == before,
            down_cables=self._faults.down_cables(),
            silent_cables=self._faults.silent_cables(),
            one_way=record.one_way,
            degraded=dict(record.degraded),
            findings=findings,
            errors=self._errors.incidents(),
            controller_silence=self._controller.silence(),
            has_lost_gateway=self._controller.has_lost_gateway(),
        )

    def _ailing_daemons(self) -> Findings:
        findings: Findings = defaultdict(list)
        for vswitch, nodes in self._network.nodes_on.items():
            for program, state in vswitch.ailments().items():
                findings[f"{program} is {state}"] += nodes
        return findings

    def _read_bridges(self, report: ControllerReport) -> Findings:
        findings: Findings = defaultdict(list)
        # A daemon without its database is as silent as a dead one.
        vswitches = [each for each in self._network.nodes_on if not each.ailments()]
        for found in in_parallel(lambda each: list(self._read_daemon(each, report)), vswitches):
            for node, finding in found:
                findings[finding].append(node)
        return dict(findings)

    def _read_daemon(self, vswitch: VSwitch, report: ControllerReport) -> Iterator[tuple[int, str]]:
        for node in self._network.nodes_on[vswitch]:
            try:
                dump = self._network.bridges[node].read_tables()
            except FileNotFoundError:
                yield node, GONE
            except OSError:
                yield node, SILENT
            else:
                yield from ((node, finding) for finding in self._examine(node, dump, report))

    def _examine(self, node: int, dump: wire.Dump, report: ControllerReport) -> Iterator[str]:
        if mismatch(self._network.fabric, node, dump.ports()):
            yield REWIRED
        if self._own_rules:
            if not self._own_rules.are_held(node, dump):
                yield CHANGED
        elif self._network.options.is_ours:
            expected = report.digests.get(node) if report.phase is Phase.IDLE else None
            if expected and expected != dump.digest():
                yield CHANGED
        else:
            if not dump.flow_records and not report.misses_reach_it:
                yield NO_RULES
            return  # the ports are the user's to block, as spanning-tree apps do
        for port in dump.ports():
            if port.blocks:
                yield f"port {port.number} is set to {' and '.join(port.blocks)}"

    def _log(self, findings: Findings) -> None:
        """So that a drill hears of it, even if a repair has put it right by the end."""
        for finding, nodes in findings.items():
            if finding != NO_RULES and nodes != self._logged.get(finding):
                self._errors.add(about_bridges(self._network.fabric, nodes, finding))
        self._logged = dict(findings)
