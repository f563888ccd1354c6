"""The ports of a bridge: which let packets in, and what an output action sends out of them.

The sources are `may_receive`, `flood_packets` and `check_output_prerequisites` in Open vSwitch's
ofproto/ofproto-dpif-xlate.c.
"""

from typing import NamedTuple

from cellring.rules.fields import FIELDS, ON_THE_WIRE, has_vlan
from cellring.rules.foreign_actions import ALL, CONTROLLER, FLOOD, LOCAL, NORMAL, TABLE
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import IN_PORT
from cellring.verifier.conditions import BridgeConditions
from cellring.verifier.model import NO_FLOOD, NO_FORWARD, NO_RECEIVE, PORT_DOWN, BridgeModel
from cellring.verifier.packets import Header, PacketSet

_IN_PORT = FIELDS["in_port"]
_UNTAGGED = ON_THE_WIRE & ~FIELDS["vlan_tci"].mask


class Sent(NamedTuple):
    """Packets that leave a bridge by one port."""

    port: int
    packets: PacketSet
    header: Header


class Ports:
    """Collects what leaves a bridge in one pass, and the reason why anything does not."""

    def __init__(
        self, bridge: BridgeModel, conditions: BridgeConditions, log: list[str] | None
    ) -> None:
        self._bridge, self._conditions, self._log = bridge, conditions, log
        self.sent: list[Sent] = []
        self.lost_a_copy = False
        self.drop_reason = "the flow sends it nowhere"

    def report_drop(self, reason: str) -> None:
        self.drop_reason = reason
        if self._log is not None:
            self._log.append(reason)

    def receive(self, header: Header) -> bool:
        """Whether the port that the packets come in by accepts them."""
        if not self._bridge.port_config:
            return True
        config = self._bridge.port_config.get(_IN_PORT.read(header.bits), 0)
        if config & PORT_DOWN:
            self.report_drop("the port that it comes in by is down")
        elif config & NO_RECEIVE:
            self.report_drop("the port that it comes in by is set to no-receive")
        return not config & (PORT_DOWN | NO_RECEIVE)

    def output(self, port: int, packets: PacketSet, header: Header) -> None:
        """Carry out an output action, whose port may be a reserved one."""
        in_port = _IN_PORT.read(header.bits)
        if port in (FLOOD, ALL):
            for each in self._bridge.ports:
                if each != in_port:
                    self._send(each, packets, header, is_flood=port == FLOOD)
        elif port in (CONTROLLER, LOCAL):
            self.report_drop("it is sent to the controller or to the bridge itself")
        elif port in (NORMAL, TABLE):
            raise NotModelledError("output to NORMAL or TABLE by way of a register")
        elif port == in_port:
            self.report_drop("output to the port that it came in by is dropped")
        else:
            self._send(in_port if port == IN_PORT else port, packets, header)

    def _send(self, port: int, packets: PacketSet, header: Header, is_flood: bool = False) -> None:
        if obstacle := self._obstacle(port, packets, is_flood):
            self.report_drop(obstacle)
            self.lost_a_copy = True
            return
        kept = ON_THE_WIRE if has_vlan(header.bits) else _UNTAGGED
        self.sent.append(Sent(port, packets, Header(header.bits & kept, header.original)))

    def _obstacle(self, port: int, packets: PacketSet, is_flood: bool) -> str | None:
        config = self._bridge.port_config.get(port, 0)
        if config & NO_FORWARD:
            return "it is sent to a port that is set to no-forward"
        if config & NO_FLOOD and is_flood:
            return "flood leaves out a port that is set to no-flood"
        if self._conditions.port_is_live(port, packets):
            return None
        if port not in self._bridge.ports:
            return "no such port"
        if config & PORT_DOWN:
            return "it is sent to a port that is down"
        return "it is sent into a cut cable"
