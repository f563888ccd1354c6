"""Runs beside a user's app, to report which bridges are connected and what they refuse."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from cellring.controller.openflow.framework import (
    app_manager,
    handler,
    is_open,
    ofp,
    ofp_event,
    parser,
    parsers,
)
from cellring.controller.openflow.refusals import Refusals
from cellring.controller.openflow.reporting import ReportingApp, Tick
from cellring.controller.openflow.settings import SETTINGS
from cellring.controller.report import ControllerReport, Heartbeat, Phase
from cellring.rules import wire

MAX_LOG = 32 << 20  # bytes; the log is in memory, and an app may write a line for every packet


class RollCall(ReportingApp):
    TICK = 0.1

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._datapaths: dict[int, Any] = {}
        self._refusals = Refusals()
        self._heartbeat = Heartbeat(Path(SETTINGS.report_file))
        self._next_events: dict[str, object] = {}
        if not SETTINGS.has_bfd:
            parsers.register_msg_parser(ofp.OFP_VERSION)(_parse_all_but_half_changes)

    @handler.set_ev_cls(ofp_event.EventOFPStateChange, handler.MAIN_DISPATCHER)
    def _connected(self, change: Any) -> None:
        self._datapaths[change.datapath.id] = change.datapath

    @handler.set_ev_cls(
        ofp_event.EventOFPErrorMsg, [handler.CONFIG_DISPATCHER, handler.MAIN_DISPATCHER]
    )
    def _refused(self, error: Any) -> None:
        node = self.node_with_dpid.get(error.msg.datapath.id)
        bridge = "a bridge" if node is None else self.fabric.bridge(node)
        self.complain(self._refusals.describe(bridge, bytes(error.msg.buf)))

    @handler.set_ev_cls(Tick)
    def _ticked(self, _: Tick) -> None:
        if os.fstat(sys.stderr.fileno()).st_size > MAX_LOG:
            os.ftruncate(sys.stderr.fileno(), 0)
            self.logger.warning("the log was full, and has been started afresh")
        absent = tuple(
            node
            for dpid, node in self.node_with_dpid.items()
            if dpid not in self._datapaths or not is_open(self._datapaths[dpid])
        )
        is_old = any(each.ofproto.OFP_VERSION < wire.VERSION for each in self._datapaths.values())
        phase = Phase.WAITING if absent else Phase.IDLE
        self.publish(ControllerReport(phase, absent, misses_reach_it=is_old))
        if self._every_app_is_moving():
            self._heartbeat.beat()

    def _every_app_is_moving(self) -> bool:
        """An app that is stuck in a handler leaves the same event at the head of its queue."""
        earlier, self._next_events = self._next_events, {}
        for name, app in list(app_manager.SERVICE_BRICKS.items()):
            with suppress(IndexError):
                self._next_events[name] = app.events.queue[0]
        return not any(earlier.get(name) is event for name, event in self._next_events.items())


def _parse_all_but_half_changes(*arguments: Any) -> Any:
    """Open vSwitch reports a lost link twice: first as neither live nor down, and then as down.

    Apps written before it did so, Ryu's spanning tree among them, take the first for a link coming
    up, and never recover. Only under BFD does a port stay in that state.
    """
    message = parser.msg_parser(*arguments)
    is_port_change = (
        isinstance(message, parser.OFPPortStatus) and message.reason == ofp.OFPPR_MODIFY
    )
    return None if is_port_change and message.desc.state == 0 else message
