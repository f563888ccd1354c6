"""The Ryu app. All its state changes on the one thread that runs its handlers."""

import socket
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cellring.controller.describe import mismatch, status
from cellring.controller.openflow import decode, encode
from cellring.controller.openflow.framework import (
    App,
    cfg,
    event,
    handler,
    hub,
    ofp,
    ofp_event,
    parser,
)
from cellring.controller.openflow.settings import write_status
from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.policy import Policy
from cellring.controller.updates.supervisor import PATIENCE, Supervisor
from cellring.errors import InputError
from cellring.rules.values import Change, Rules
from cellring.topologies import Network, parse_spec

TICK = 0.01
TICKS_BETWEEN_CHORES = 25
SENT_DIRECTLY = 8_192
"""Bytes. A bridge has confirmed all that came before, so this much fits its socket in one write.
Not waking the framework's sender for each bridge halves the time of a large repair."""
READS_AT_ONCE = 8  # parsing every dump at once would finish them all late, with no progress seen
MAX_BACKOFF = 10.0
_DUMPS = (ofp.OFPMP_GROUP_DESC, ofp.OFPMP_FLOW, ofp.OFPMP_PORT_DESC)


class _Tick(event.EventBase):
    pass


@dataclass
class _Connection:
    datapath: Any
    node: int
    dumps: dict[int, list[Any]] = field(default_factory=dict)
    """What a read has brought so far, by type of reply."""
    strays: list[Any] = field(default_factory=list)
    awaited: int | None = None
    """The xid of the read or change under way; anything under another is stale."""
    refusals: int = 0

    def begin(self) -> int:
        self.awaited = self.datapath.xid = (self.datapath.xid + 1) & ofp.MAX_XID
        return int(self.awaited)


def _on(event_class: Any) -> Any:
    return handler.set_ev_cls(event_class, handler.MAIN_DISPATCHER)


class Cellring(App):
    OFP_VERSIONS = (ofp.OFP_VERSION,)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        options = cfg.CONF.cellring
        if not options.topology:
            raise InputError("no fabric given: set topology under [cellring] in the config file")
        self._fabric = parse_spec(options.topology)
        policy = Policy(options.routing, options.broadcast, options.protection)
        self._supervisor = Supervisor(Compiler(self._fabric, policy))
        self._nodes = {self._fabric.dpid(node): node for node in self._fabric.nodes}
        self._connections: dict[int, _Connection] = {}
        self._unread: dict[int, float] = {}
        """The bridges to be read, each not before a given time."""
        self._reading: dict[int, float] = {}
        """The bridges being read, each with when it last answered."""
        self._errors: deque[str] = deque(maxlen=20)
        self._said_converged = False
        self._said_abandoned: set[int] = set()
        self._ticks = 0

    def start(self) -> None:
        super().start()
        self.threads.append(hub.spawn(self._keep_ticking))

    def _keep_ticking(self) -> None:
        while self.is_active:
            self.send_event(self.name, _Tick())
            hub.sleep(TICK)

    # Connections

    @handler.set_ev_cls(
        ofp_event.EventOFPStateChange, [handler.MAIN_DISPATCHER, handler.DEAD_DISPATCHER]
    )
    def _state_changed(self, change: Any) -> None:
        datapath = change.datapath
        if change.state == handler.DEAD_DISPATCHER:
            if connection := self._connection(datapath):
                self._drop(connection)
        elif (node := self._nodes.get(datapath.id)) is None:
            self._complain(
                f"ignoring dpid {datapath.id:#x}: {self._fabric.spec} has no such bridge"
            )
        else:
            if older := self._connections.get(node):
                self._drop(older)
            self._connections[node] = _Connection(datapath, node)
            self._unread[node] = 0.0
        self._act()

    def _connection(self, datapath: Any) -> _Connection | None:
        connection = self._connections.get(self._nodes.get(datapath.id, -1))
        return connection if connection and connection.datapath is datapath else None

    def _drop(self, connection: _Connection) -> None:
        del self._connections[connection.node]
        self._unread.pop(connection.node, None)
        self._reading.pop(connection.node, None)
        self._supervisor.left(connection.node, time.monotonic())
        with suppress(OSError):
            connection.datapath.socket.shutdown(socket.SHUT_RDWR)
        connection.datapath.send(b"", close_socket=True)  # os-ken's sender ends only when woken

    # Reading a bridge: groups, flows, then ports, which it answers in that order

    def _read(self, connection: _Connection) -> None:
        datapath, xid = connection.datapath, connection.begin()
        connection.dumps = {kind: [] for kind in _DUMPS}
        for request in (
            parser.OFPGroupDescStatsRequest(datapath),
            parser.OFPFlowStatsRequest(datapath),
            parser.OFPPortDescStatsRequest(datapath),
        ):
            request.set_xid(xid)
            datapath.send_msg(request)

    @_on(ofp_event.EventOFPGroupDescStatsReply)
    @_on(ofp_event.EventOFPFlowStatsReply)
    @_on(ofp_event.EventOFPPortDescStatsReply)
    def _dumped(self, reply: Any) -> None:
        message = reply.msg
        if connection := self._answered(message):
            connection.dumps[message.type] += message.body
            self._reading[connection.node] = time.monotonic()
            if message.type == _DUMPS[-1] and not message.flags & ofp.OFPMPF_REPLY_MORE:
                self._join(connection)

    def _join(self, connection: _Connection) -> None:
        node = connection.node
        groups, flows, ports = map(connection.dumps.pop, _DUMPS)
        connection.awaited = None
        del self._reading[node]
        real_ports = {port.port_no: port.hw_addr for port in ports if port.port_no <= ofp.OFPP_MAX}
        if problem := mismatch(self._fabric, node, real_ports):
            self._complain(problem)
        ours, connection.strays = decode.flows(flows)
        live = {port.port_no for port in ports if _is_live(port)}
        rules = Rules(ours, decode.groups(groups))
        self._supervisor.joined(node, live, rules, time.monotonic(), bool(connection.strays))
        self._act()

    def _answered(self, message: Any) -> _Connection | None:
        connection = self._connection(message.datapath)
        return connection if connection and connection.awaited == message.xid else None

    # News from a bridge

    @_on(ofp_event.EventOFPPortStatus)
    def _port_changed(self, news: Any) -> None:
        if connection := self._connection(news.msg.datapath):
            port = news.msg.desc
            live = news.msg.reason != ofp.OFPPR_DELETE and _is_live(port)
            self._supervisor.port_changed(connection.node, port.port_no, live, time.monotonic())
            self._act()

    @_on(ofp_event.EventONFBundleCtrlMsg)
    @_on(ofp_event.EventOFPBarrierReply)
    def _committed(self, reply: Any) -> None:
        if connection := self._answered(reply.msg):
            connection.awaited, connection.strays = None, []
            self._supervisor.confirmed(connection.node, time.monotonic())
            connection.refusals = 0
            self._act()

    @_on(ofp_event.EventOFPErrorMsg)
    def _refused(self, error: Any) -> None:
        message = error.msg
        if not (connection := self._answered(message)):
            return
        reason = (
            f"extension error {message.exp_type}"
            if message.type == ofp.OFPET_EXPERIMENTER
            else ofp.ofp_error_code_to_str(message.type, message.code)
        )
        self._complain(f"{self._fabric.bridge(connection.node)} refused a change: {reason}")
        now = time.monotonic()
        self._supervisor.left(connection.node, now)
        self._reading.pop(connection.node, None)
        self._unread[connection.node] = now + min(MAX_BACKOFF, 0.1 * 2**connection.refusals)
        connection.awaited = None
        connection.refusals = min(connection.refusals + 1, 16)

    @handler.set_ev_cls(_Tick)
    def _ticked(self, _: _Tick) -> None:
        self._act()
        self._ticks += 1
        if self._ticks % TICKS_BETWEEN_CHORES == 0 and self.events.empty():
            self._drop_the_silent()
            self._publish()

    # Acting

    def _act(self) -> None:
        now = time.monotonic()
        while self._unread and len(self._reading) < READS_AT_ONCE:
            node = next((node for node, due in self._unread.items() if due <= now), None)
            if node is None:
                break
            del self._unread[node]
            self._reading[node] = now
            self._read(self._connections[node])
        if not self.events.empty():
            return  # hear a burst of events out before planning for it
        self._send(self._supervisor.advance(now))
        if self._supervisor.converged != self._said_converged:
            self._publish()

    def _send(self, changes: dict[int, Change]) -> None:
        """In one burst, in order, so that a daemon with several bridges is woken once."""
        updates = []
        for node in sorted(changes):
            connection = self._connections[node]
            data = encode.update(changes[node], connection.strays, connection.begin())
            if len(data) > SENT_DIRECTLY:
                connection.datapath.send(data)
            else:
                updates.append((connection.datapath.socket, data))
        for link, data in updates:
            with suppress(OSError):  # a lost connection is noticed by its reader
                link.sendall(data)

    def _drop_the_silent(self) -> None:
        now = time.monotonic()
        stalled = [node for node, heard in self._reading.items() if now > heard + 2 * PATIENCE]
        for node in stalled + self._supervisor.overdue(now):
            self._complain(f"{self._fabric.bridge(node)} stopped answering")
            self._drop(self._connections[node])
        for connection in list(self._connections.values()):
            # os-ken closes a lost connection's socket, but does not say so.
            if connection.datapath.socket.fileno() < 0:
                self._drop(connection)

    def _complain(self, error: str) -> None:
        self.logger.error("%s", error)
        self._errors.append(error)

    def _publish(self) -> None:
        report = status(self._fabric, self._supervisor, self._errors)
        write_status(report)
        if report["converged"] and not self._said_converged:
            faults = " ".join(Network(self._fabric, self._supervisor.cut).faults()) or "none"
            self.logger.info("%s rules confirmed; faults: %s", f"{report['rules']:,}", faults)
        self._said_converged = report["converged"]
        if (abandoned := self._supervisor.abandoned) - self._said_abandoned:
            names = ", ".join(map(self._fabric.bridge, sorted(abandoned)[:8]))
            self._complain(
                f"going on without {len(abandoned)} bridge(s) of {self._fabric.spec}: {names}"
            )
        self._said_abandoned = set(abandoned)


def _is_live(port: Any) -> bool:
    """LIVE, rather than not LINK_DOWN, because BFD clears only the first."""
    return bool(port.state & ofp.OFPPS_LIVE)
