"""The Ryu app. All its state changes on the one thread that runs its handlers."""

import gc
import time
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from cellring.controller.openflow import decode
from cellring.controller.openflow.cabling import mismatch
from cellring.controller.openflow.connection import (
    FIRST_BACKOFF,
    MAX_BACKOFF,
    OUR_XIDS,
    Connection,
    Question,
)
from cellring.controller.openflow.framework import (
    event,
    handler,
    hub,
    is_open,
    ofp,
    ofp_event,
    parser,
    parsers,
)
from cellring.controller.openflow.reporting import ReportingApp, Tick
from cellring.controller.openflow.settings import configured_policy, current_hop_time
from cellring.controller.pipeline.compiler import Compiler, Plan
from cellring.controller.pipeline.layout import PROBE_REPLY
from cellring.controller.planning.ring_description import RingsDescription, describe_rings
from cellring.controller.report import ControllerReport, Phase
from cellring.controller.updates.patience import PATIENCE
from cellring.controller.updates.supervisor import HOLD_OFF, Changes, Supervisor
from cellring.rules import wire
from cellring.rules.values import Rules
from cellring.topologies import Network

BETWEEN_CHORES = 0.25  # seconds
READS_AT_ONCE = 16  # parsing every dump at once would finish them all late, with no progress seen
SENT_TOGETHER = 40  # bridges
_REPLIES = (ofp.OFPT_MULTIPART_REPLY, ofp.OFPT_BARRIER_REPLY, ofp.OFPT_EXPERIMENTER)


@dataclass
class _Reply(event.EventBase):
    """The answer to one of our questions, as bytes."""

    datapath: Any
    kind: int
    xid: int
    data: bytes


def _on(event_class: Any) -> Any:
    return handler.set_ev_cls(event_class, handler.MAIN_DISPATCHER)


class Cellring(ReportingApp):
    OFP_VERSIONS = (ofp.OFP_VERSION,)
    TICK = 0.025

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        compiler = Compiler(self.fabric, configured_policy())
        self._tag = compiler.tag
        self._supervisor = Supervisor(compiler, current_hop_time())
        self._connections: dict[int, Connection] = {}
        self._unread: dict[int, float] = {}
        """The bridges that have yet to join, each to be read not before a given time."""
        self._reading: list[Connection] = []
        self._described: tuple[Plan | None, RingsDescription | None] = None, None
        self._was_idle = False
        self._given_up: list[int] = []
        self._planning_error: str | None = None
        self._chores_due = 0.0
        parsers.register_msg_parser(ofp.OFP_VERSION)(self._parse)

    def _parse(self, datapath: Any, version: int, kind: int, size: int, xid: int, data: Any) -> Any:
        """Runs on each connection's own thread, and keeps our replies from the slow parser."""
        if kind in _REPLIES and xid in OUR_XIDS and self._connection(datapath):
            self.send_event(self.name, _Reply(datapath, kind, xid, bytes(data)))
            return None
        return parser.msg_parser(datapath, version, kind, size, xid, data)

    # Connections

    @handler.set_ev_cls(
        ofp_event.EventOFPStateChange, [handler.MAIN_DISPATCHER, handler.DEAD_DISPATCHER]
    )
    def _state_changed(self, change: Any) -> None:
        datapath = change.datapath
        node = self.node_with_dpid.get(datapath.id)
        if change.state == handler.DEAD_DISPATCHER:
            if connection := self._connection(datapath):
                self._drop(connection)
        elif node is None:
            self.complain(f"ignoring dpid {datapath.id:#x}: {self.fabric.spec} has no such bridge")
        else:
            if older := self._connections.get(node):
                self._drop(older)
            self._connections[node] = Connection(datapath, node)
            self._unread[node] = 0.0
        self._act()

    def _connection(self, datapath: Any) -> Connection | None:
        connection = self._connections.get(self.node_with_dpid.get(datapath.id, -1))
        return connection if connection and connection.datapath is datapath else None

    def _awaiting(self, datapath: Any, xid: int) -> Connection | None:
        connection = self._connection(datapath)
        return connection if connection and connection.awaits(xid) else None

    def _drop(self, connection: Connection) -> None:
        del self._connections[connection.node]
        self._unread.pop(connection.node, None)
        self._supervisor.left(connection.node, time.monotonic())
        connection.close()

    # Answers

    @handler.set_ev_cls(_Reply)
    def _replied(self, reply: _Reply) -> None:
        if connection := self._awaiting(reply.datapath, reply.xid):
            if reply.kind == ofp.OFPT_MULTIPART_REPLY:
                self._dumped(connection, reply.data)
            else:
                self._committed(connection)
        self._act()

    def _committed(self, connection: Connection) -> None:
        if connection.question is Question.CHANGE:
            connection.strays, connection.backoff = [], FIRST_BACKOFF
            self._supervisor.confirmed(connection.node, time.monotonic())
        connection.question = None

    def _dumped(self, connection: Connection, data: bytes) -> None:
        connection.dump.add(data)
        connection.heard_at = now = time.monotonic()
        if not connection.dump.is_complete:
            return
        question, connection.question = connection.question, None
        dump, connection.dump = connection.dump, wire.Dump()
        if question is Question.COUNT:
            admitted = decode.admitted(dump.packet_counts(), self._tag)
            self._supervisor.counted(connection.node, admitted, now)
        elif question and self._unblock_ports(connection, dump):
            connection.read(question, now)  # so that the lab is not idle before they are open
        else:
            self._take_stock(connection, dump, is_check=question is Question.CHECK)

    def _unblock_ports(self, connection: Connection, dump: wire.Dump) -> bool:
        """Whether any were blocked. It does not try twice in a row, in case the bridge refuses."""
        blocked = [port for port in dump.ports() if port.blocks]
        connection.was_unblocked = bool(blocked) and not connection.was_unblocked
        if connection.was_unblocked:
            name = self.fabric.bridge(connection.node)
            self.complain(f"port {blocked[0].number} of {name} was blocked, and is opened again")
            connection.unblock(blocked)
        return connection.was_unblocked

    def _take_stock(self, connection: Connection, dump: wire.Dump, is_check: bool) -> None:
        node, ports = connection.node, dump.ports()
        connection.digest = digest = dump.digest()
        name = self.fabric.bridge(node)
        if is_check and self._supervisor.found_newly_filled(node, digest.rule_count):
            return
        if dump.flow_records and connection.flow_reader.is_new:
            connection.flow_reader.expect(self._supervisor.likely_flows(node))
        ours, connection.strays = connection.flow_reader.read(dump.flow_records)
        rules, has_strays = Rules(ours, decode.groups(dump.groups())), bool(connection.strays)
        if is_check:
            if not has_strays and self._supervisor.found_as_expected(node, rules):
                return
            self.complain(f"the rules of {name} were changed by hand, and are being put right")
        elif problem := mismatch(self.fabric, node, ports):
            self.complain(problem)
        live = {port.number for port in ports if port.is_live}
        self._supervisor.joined(node, live, rules, time.monotonic(), has_strays)

    @_on(ofp_event.EventOFPErrorMsg)
    def _refused(self, error: Any) -> None:
        message = error.msg
        connection = self._awaiting(message.datapath, message.xid)
        if connection is None or connection.question is Question.PROBE:
            return
        if message.type == ofp.OFPET_EXPERIMENTER:
            reason = f"extension error {message.exp_type}"
        else:
            reason = ofp.ofp_error_code_to_str(message.type, message.code)
        self.complain(f"{self.fabric.bridge(connection.node)} refused a change: {reason}")
        now = time.monotonic()
        self._supervisor.left(connection.node, now)
        self._unread[connection.node] = now + connection.backoff
        connection.question, connection.backoff = None, min(2 * connection.backoff, MAX_BACKOFF)

    # News

    @_on(ofp_event.EventOFPPortStatus)
    def _port_changed(self, news: Any) -> None:
        if connection := self._connection(news.msg.datapath):
            port = news.msg.desc
            live = news.msg.reason != ofp.OFPPR_DELETE and bool(port.state & ofp.OFPPS_LIVE)
            self._supervisor.port_changed(connection.node, port.port_no, live, time.monotonic())
            self._act()

    @_on(ofp_event.EventOFPPacketIn)
    def _probe_returned(self, news: Any) -> None:
        connection, source = self._connection(news.msg.datapath), news.msg.data[6:12]
        if connection and int.from_bytes(source, "big") == PROBE_REPLY:
            far = self.fabric.ports(connection.node).get(news.msg.match["in_port"])
            if far is not None:
                self._supervisor.still_forwards(far, time.monotonic())

    @handler.set_ev_cls(Tick)
    def _ticked(self, _: Tick) -> None:
        self._act()
        if time.monotonic() > self._chores_due and self.events.empty():
            self._supervisor.allow_for(current_hop_time())
            self._drop_the_silent()
            self._probe_the_missing()
            self._report()
            if self._was_idle:
                gc.collect(0)  # now, rather than in the middle of a repair
            self._chores_due = time.monotonic() + BETWEEN_CHORES

    # Acting

    def _act(self) -> None:
        supervisor = self._supervisor
        wait = supervisor.wake_at - time.monotonic()
        if 0 < wait <= HOLD_OFF and self.events.empty():
            hub.sleep(wait)  # the next tick would be late
        if not self.events.empty():  # hear a burst of events out before planning for it
            return
        self._report_if_idleness_changed()  # first, or our changes would pass for a user's
        now = time.monotonic()
        if supervisor.is_due(now):
            supervisor.allow_for(current_hop_time())
        self._send(supervisor.advance(now))
        self._report_if_idleness_changed()
        self._start_reads(time.monotonic())

    def _report_if_idleness_changed(self) -> None:
        if (self._supervisor.phase is Phase.IDLE) != self._was_idle:
            self._report()

    def _send(self, changes: Changes) -> None:
        """In bursts, so that a daemon is woken once for all its bridges, and works as we encode."""
        now, nodes = time.monotonic(), sorted(changes)
        for first in range(0, len(nodes), SENT_TOGETHER):
            burst = [self._connections[node] for node in nodes[first : first + SENT_TOGETHER]]
            encoded = [each.encode_change(changes[each.node], now) for each in burst]
            for connection, data in zip(burst, encoded, strict=True):
                connection.send_change(data)

    def _start_reads(self, now: float) -> None:
        for node in self._supervisor.to_count():
            if self._connections[node].question is None:
                self._connections[node].read(Question.COUNT, now)
        self._reading = [each for each in self._reading if each.is_being_read]
        wanted = chain(
            ((node, Question.JOIN) for node, due in self._unread.items() if due <= now),
            ((node, Question.CHECK) for node in self._supervisor.to_check()),
        )
        free = (each for each in wanted if self._connections[each[0]].question is None)
        for node, question in list(islice(free, READS_AT_ONCE - len(self._reading))):
            self._unread.pop(node, None)
            self._connections[node].read(question, now)
            self._reading.append(self._connections[node])

    def _probe_the_missing(self) -> None:
        """Have their neighbours send them a frame, which a bridge that forwards sends back."""
        missing = set(self._supervisor.to_probe())
        neighbours = {far for node in missing for far in self.fabric.attached(node)}
        probed: set[int] = set()
        for neighbour in neighbours & self._connections.keys():
            connection = self._connections[neighbour]
            if connection.question is None:  # it has answered for its last probes
                cables = self.fabric.ports(neighbour)
                ports = [port for port, far in cables.items() if far in missing]
                connection.probe(ports, time.monotonic())
                probed.update(cables[port] for port in ports)
        for node in probed:
            self._supervisor.probed(node)

    def _drop_the_silent(self) -> None:
        now = time.monotonic()
        overdue = set(self._supervisor.overdue(now))
        for node, connection in list(self._connections.items()):
            is_asked = connection.question not in (None, Question.CHANGE)
            if node in overdue or (is_asked and now > connection.heard_at + 2 * PATIENCE):
                self.complain(f"{self.fabric.bridge(node)} stopped answering")
                self._drop(connection)
            elif not is_open(connection.datapath):
                self._drop(connection)

    def _report(self) -> None:
        supervisor, fabric = self._supervisor, self.fabric
        given_up, is_idle = supervisor.given_up(), supervisor.phase is Phase.IDLE
        if set(given_up) - set(self._given_up):
            names = ", ".join(map(fabric.bridge, given_up[:8]))
            self.complain(f"going on without {len(given_up)} bridge(s) of {fabric.spec}: {names}")
        report = self._account()
        if report.planning_error and report.planning_error != self._planning_error:
            self.complain(report.planning_error)
        self._planning_error = report.planning_error
        if is_idle and not self._was_idle:
            faults = " ".join(Network(fabric, report.planned_cut).faults()) or "none"
            self.logger.info("%s rules confirmed; faults: %s", f"{report.rules:,}", faults)
        self._given_up, self._was_idle = given_up, is_idle
        self.publish(report)

    def _account(self) -> ControllerReport:
        supervisor, update = self._supervisor, self._supervisor.update
        plan = update.plan if update else None
        return ControllerReport(
            phase=supervisor.phase,
            unreachable=tuple(supervisor.missing()),
            planning_error=supervisor.planning_error,
            heard_down=supervisor.down_cables,
            planned_cut=plan.network.cut if plan else frozenset(),
            ring=self._describe_rings(plan),
            rules=supervisor.rule_count,
            version=update.release.version if update else None,
            repairs=tuple(supervisor.repairs),
            digests={node: each.digest for node, each in self._connections.items() if each.digest},
        )

    def _describe_rings(self, plan: Plan | None) -> RingsDescription | None:
        if plan and plan is not self._described[0]:
            described = describe_rings(plan.network, plan.rings, plan.other_rings)
            self._described = plan, described if plan.rings else None
        return self._described[1]
