"""The baseline controller: on any port change, recompute with NetworkX and send the difference.

It is what a competent user would write: proactive, one rule for each destination, each fault
handled once although both ends report it, and nothing sent that a bridge already has.
"""

import json
import time
from pathlib import Path
from typing import Any

import networkx as nx

from cellring.controller.openflow.framework import App, cfg, handler, ofp, ofp_event, parser
from cellring.topologies import parse_spec
from cellring.topologies.model.fabric import HOST_PORT


class Recompute(App):
    OFP_VERSIONS = (ofp.OFP_VERSION,)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fabric = parse_spec(cfg.CONF.cellring.topology)
        self.graph = nx.Graph(self.fabric.cables)
        self.macs = [self.fabric.mac(server) for server in range(self.fabric.servers)]
        self.ports = {edge: self.fabric.port(*edge) for edge in self.graph.to_directed().edges}
        self.bridges: dict[int, Any] = {}
        self.installed: dict[tuple[int, int], int] = {}
        self.unconfirmed = 0

    @handler.set_ev_cls(ofp_event.EventOFPStateChange, handler.MAIN_DISPATCHER)
    def connected(self, change: Any) -> None:
        self.bridges[change.datapath.id - 1] = change.datapath
        if len(self.bridges) == len(self.graph):
            self.recompute()

    @handler.set_ev_cls(ofp_event.EventOFPPortStatus, handler.MAIN_DISPATCHER)
    def port_changed(self, news: Any) -> None:
        node, port = news.msg.datapath.id - 1, news.msg.desc
        far = self.fabric.ports(node).get(port.port_no)
        live = bool(port.state & ofp.OFPPS_LIVE)
        if far is not None and self.installed and live != self.graph.has_edge(node, far):
            (self.graph.add_edge if live else self.graph.remove_edge)(node, far)
            self.recompute()

    def recompute(self) -> None:
        touched = set()
        for server, mac in enumerate(self.macs):
            towards = nx.bfs_predecessors(self.graph, server)
            routes = [(server, HOST_PORT), *((edge[0], self.ports[edge]) for edge in towards)]
            for node, port in routes:
                if self.installed.get((node, server)) != port:
                    self.installed[node, server] = port
                    self.install(self.bridges[node], mac, port)
                    touched.add(node)
        self.unconfirmed += len(touched)
        for node in touched:
            self.bridges[node].send_barrier()

    def install(self, bridge: Any, mac: str, port: int) -> None:
        output = [parser.OFPActionOutput(port)]
        instructions = [parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, output)]
        match = parser.OFPMatch(eth_dst=mac)
        bridge.send_msg(parser.OFPFlowMod(bridge, match=match, instructions=instructions))

    @handler.set_ev_cls(ofp_event.EventOFPBarrierReply, handler.MAIN_DISPATCHER)
    def confirmed(self, _: Any) -> None:
        self.unconfirmed -= 1
        if not self.unconfirmed:
            status = Path(cfg.CONF.cellring.report_file)
            status.with_suffix(".new").write_text(json.dumps(time.monotonic()))
            status.with_suffix(".new").replace(status)
