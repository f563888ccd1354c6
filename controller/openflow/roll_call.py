"""Runs beside a user's app, to report which bridges are connected and what they refuse."""

import os
import sys
from typing import Any

from cellring.controller.openflow.framework import handler, is_open, ofp_event
from cellring.controller.openflow.refusals import Refusals
from cellring.controller.openflow.reporting import ReportingApp, Tick
from cellring.controller.report import ControllerReport, Phase

MAX_LOG = 32 << 20  # bytes; the log is in memory, and an app may write a line for every packet


class RollCall(ReportingApp):
    TICK = 0.1

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._datapaths: dict[int, Any] = {}
        self._refusals = Refusals()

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
        self.publish(ControllerReport(Phase.WAITING if absent else Phase.IDLE, absent))
