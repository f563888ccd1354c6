"""A reactive shortest-path controller, as a student might write it.

    cellring drill hypercube,3 --app examples/shortest_path_app.py --observe-links

It learns the links by LLDP and the hosts from their packets. It installs a path when a packet
misses, and forgets every path when a link comes or goes. It delivers broadcasts itself, straight
to the hosts' ports, so they cannot loop.
"""

import time
from typing import Any

import networkx as nx
from os_ken.base.app_manager import OSKenApp
from os_ken.controller import ofp_event
from os_ken.controller.handler import CONFIG_DISPATCHER, MAIN_DISPATCHER, set_ev_cls
from os_ken.lib.packet import ether_types, ethernet
from os_ken.ofproto import ofproto_v1_3 as ofp
from os_ken.ofproto import ofproto_v1_3_parser as parser
from os_ken.topology import event

PATH_COOKIE = 1
DISCOVERY = 1.5  # seconds with no new link, after which the other ports are taken to have hosts

Port = tuple[int, int]  # a bridge's dpid, and a port's number


class ShortestPath(OSKenApp):
    OFP_VERSIONS = (ofp.OFP_VERSION,)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.bridges: dict[int, Any] = {}
        self.links = nx.DiGraph()
        self.host_ports: set[Port] = set()
        self.link_ports: set[Port] = set()
        self.port_of_host: dict[str, Port] = {}
        self.discovering_until = time.monotonic() + DISCOVERY

    @set_ev_cls(ofp_event.EventOFPSwitchFeatures, CONFIG_DISPATCHER)
    def connected(self, news: Any) -> None:
        ask_us = parser.OFPActionOutput(ofp.OFPP_CONTROLLER, ofp.OFPCML_NO_BUFFER)
        add_flow(news.msg.datapath, parser.OFPMatch(), ask_us, priority=0)

    @set_ev_cls([event.EventSwitchEnter, event.EventSwitchReconnected])
    def bridge_found(self, news: Any) -> None:
        dpid = news.switch.dp.id
        self.bridges[dpid] = news.switch.dp
        self.links.add_node(dpid)
        self.host_ports |= {(dpid, port.port_no) for port in news.switch.ports} - self.link_ports
        self.discovering_until = time.monotonic() + DISCOVERY

    @set_ev_cls(event.EventLinkAdd)
    def link_found(self, news: Any) -> None:
        source, target = news.link.src, news.link.dst
        ends = {(source.dpid, source.port_no), (target.dpid, target.port_no)}
        if not ends <= self.link_ports:
            self.link_ports |= ends
            self.host_ports -= ends
            self.discovering_until = time.monotonic() + DISCOVERY
        self.links.add_edge(source.dpid, target.dpid, port=source.port_no)
        self.forget_paths()

    @set_ev_cls(event.EventLinkDelete)
    def link_lost(self, news: Any) -> None:
        self.links.remove_edges_from([(news.link.src.dpid, news.link.dst.dpid)])
        self.logger.info("lost the link from %s to %s", news.link.src.dpid, news.link.dst.dpid)
        self.forget_paths()

    @set_ev_cls(ofp_event.EventOFPPacketIn, MAIN_DISPATCHER)
    def missed(self, news: Any) -> None:
        frame, here = news.msg.data, (news.msg.datapath.id, news.msg.match["in_port"])
        header = ethernet.ethernet.parser(frame)[0]
        if header.ethertype == ether_types.ETH_TYPE_LLDP:
            return
        if time.monotonic() < self.discovering_until:
            return
        if here in self.host_ports:
            self.port_of_host[header.src] = here
        if header.dst in self.port_of_host:
            self.install_path(here[0], header.dst, frame)
        elif here in self.host_ports:
            for port in self.host_ports - {here}:
                if nx.has_path(self.links, here[0], port[0]):
                    self.deliver(frame, port)

    def install_path(self, first: int, host: str, frame: bytes) -> None:
        last, way_out = self.port_of_host[host]
        if not nx.has_path(self.links, first, last):
            return
        self.deliver(frame, (last, way_out))
        following = None
        for dpid in reversed(nx.shortest_path(self.links, first, last)):
            port = way_out if following is None else self.links[dpid][following]["port"]
            match = parser.OFPMatch(eth_dst=host)
            add_flow(self.bridges[dpid], match, parser.OFPActionOutput(port), cookie=PATH_COOKIE)
            following = dpid

    def forget_paths(self) -> None:
        everywhere = {"out_port": ofp.OFPP_ANY, "out_group": ofp.OFPG_ANY}
        ours = {"cookie": PATH_COOKIE, "cookie_mask": PATH_COOKIE}
        for bridge in self.bridges.values():
            bridge.send_msg(
                parser.OFPFlowMod(bridge, command=ofp.OFPFC_DELETE, **ours, **everywhere)
            )

    def deliver(self, frame: bytes, port: Port) -> None:
        bridge, output = self.bridges[port[0]], [parser.OFPActionOutput(port[1])]
        bridge.send_msg(
            parser.OFPPacketOut(bridge, ofp.OFP_NO_BUFFER, ofp.OFPP_CONTROLLER, output, frame)
        )


def add_flow(bridge: Any, match: Any, action: Any, priority: int = 1, cookie: int = 0) -> None:
    apply = [parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, [action])]
    bridge.send_msg(
        parser.OFPFlowMod(bridge, cookie=cookie, priority=priority, match=match, instructions=apply)
    )
