"""A Ryu app of your own, for `cellring up hypercube,1 --app examples/two_way_app.py`.

It joins each bridge's host (port 1) to its one cable (port 2).
"""

from os_ken.base.app_manager import OSKenApp
from os_ken.controller import ofp_event
from os_ken.controller.handler import CONFIG_DISPATCHER, set_ev_cls
from os_ken.ofproto import ofproto_v1_3 as ofp


class TwoWay(OSKenApp):
    OFP_VERSIONS = (ofp.OFP_VERSION,)

    @set_ev_cls(ofp_event.EventOFPSwitchFeatures, CONFIG_DISPATCHER)
    def connected(self, event: ofp_event.EventOFPMsgBase) -> None:
        bridge = event.msg.datapath
        parser = bridge.ofproto_parser
        for way_in, way_out in ((1, 2), (2, 1)):
            output = [parser.OFPActionOutput(way_out)]
            actions = [parser.OFPInstructionActions(ofp.OFPIT_APPLY_ACTIONS, output)]
            match = parser.OFPMatch(in_port=way_in)
            bridge.send_msg(parser.OFPFlowMod(bridge, match=match, instructions=actions))
