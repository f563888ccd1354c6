"""Runs beside a user's own app, so that the lab can tell which bridges are connected to it."""

from typing import Any

from cellring.controller.openflow.framework import handler, is_open, ofp_event
from cellring.controller.openflow.reporting import ReportingApp, Tick
from cellring.controller.report import ControllerReport, Phase


class RollCall(ReportingApp):
    TICK = 0.1

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._datapaths: dict[int, Any] = {}

    @handler.set_ev_cls(ofp_event.EventOFPStateChange, handler.MAIN_DISPATCHER)
    def _connected(self, change: Any) -> None:
        self._datapaths[change.datapath.id] = change.datapath

    @handler.set_ev_cls(Tick)
    def _ticked(self, _: Tick) -> None:
        absent = tuple(
            node
            for dpid, node in self.node_with_dpid.items()
            if dpid not in self._datapaths or not is_open(self._datapaths[dpid])
        )
        self.publish(ControllerReport(Phase.WAITING if absent else Phase.IDLE, absent))
