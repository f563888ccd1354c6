"""Runs beside a user's own app, so that the lab can tell when every bridge has connected."""

from typing import Any

from cellring.controller.openflow.framework import App, cfg, handler, ofp_event
from cellring.controller.openflow.settings import write_status
from cellring.topologies import parse_spec


class RollCall(App):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fabric = parse_spec(cfg.CONF.cellring.topology)
        self._absent = {fabric.dpid(node): fabric.bridge(node) for node in fabric.nodes}

    @handler.set_ev_cls(ofp_event.EventOFPStateChange, handler.MAIN_DISPATCHER)
    def _connected(self, change: Any) -> None:
        self._absent.pop(change.datapath.id, None)
        absent = list(self._absent.values())
        write_status({"converged": not absent, "unreachable": absent})
