"""The ports of a bridge: which let packets in, and what an output action sends out of them.

The sources are `may_receive`, `flood_packets` and `check_output_prerequisites` in Open vSwitch's
ofproto/ofproto-dpif-xlate.c.
"""

from typing import Literal, NamedTuple

from cellring.rules.fields import FIELDS, FLOODED, MULTICAST, ON_THE_WIRE, has_vlan
from cellring.rules.foreign_actions import ALL, CONTROLLER, FLOOD, NORMAL, TABLE
from cellring.rules.values import IN_PORT
from cellring.rules.wire import NO_FLOOD, NO_FORWARD, NO_RECEIVE, PORT_DOWN
from cellring.verifier.conditions import BridgeConditions
from cellring.verifier.model import BridgeModel
from cellring.verifier.packets import Header, PacketSet

SENT_NOWHERE = "the flow sends it nowhere"

_IN_PORT = FIELDS["in_port"]
_UNTAGGED = ON_THE_WIRE & ~FIELDS["vlan_tci"].mask


class Sent(NamedTuple):
    """Packets that leave a bridge by one port."""

    port: int
    packets: PacketSet
    header: Header


class Drop(NamedTuple):
    reason: str
    packets: PacketSet
    is_a_copy: bool
    """An output was lost. Otherwise the reason matters only if no other action sends them on."""


class Escape(NamedTuple):
    """Packets whose fate the rules alone do not settle."""

    kind: Literal["undecided", "to controller"]
    reason: str
    packets: PacketSet


class Ports:
    """Collects what leaves a bridge in one pass, and the reason why anything does not."""

    def __init__(
        self, bridge: BridgeModel, conditions: BridgeConditions, log: list[str] | None
    ) -> None:
        self._bridge, self._conditions, self._log = bridge, conditions, log
        self.sent: list[Sent] = []
        self.drops: list[Drop] = []
        self.escapes: list[Escape] = []
        self.lost_a_copy = False

    @property
    def drop_reason(self) -> str:
        return self.drops[-1].reason if self.drops else SENT_NOWHERE

    def report_drop(self, reason: str, packets: PacketSet, is_a_copy: bool = False) -> None:
        self.drops.append(Drop(reason, packets, is_a_copy))
        self.lost_a_copy |= is_a_copy
        if self._log is not None:
            self._log.append(reason)

    def report_undecided(self, what: str, packets: PacketSet) -> None:
        self.escapes.append(Escape("undecided", f"{what} is not modelled", packets))

    def receive(self, packets: PacketSet, header: Header) -> bool:
        """Whether the port that the packets come in by accepts them."""
        if not self._bridge.port_config:
            return True
        config = self._bridge.port_config.get(_IN_PORT.read(header.bits), 0)
        if config & PORT_DOWN:
            self.report_drop("the port that it comes in by is down", packets)
        elif config & NO_RECEIVE:
            self.report_drop("the port that it comes in by is set to no-receive", packets)
        return not config & (PORT_DOWN | NO_RECEIVE)

    def output(self, port: int, packets: PacketSet, header: Header) -> None:
        """Carry out an output action, whose port may be a reserved one."""
        in_port = _IN_PORT.read(header.bits)
        if port == in_port:
            self.report_drop("output to the port that it came in by is dropped", packets)
        elif port <= IN_PORT:
            self._send(in_port if port == IN_PORT else port, packets, header)
        elif port in (FLOOD, ALL):
            for each in self._bridge.ports:
                if each != in_port:
                    self._send(each, packets, header, is_flood=port == FLOOD)
        elif port == NORMAL:
            self._normal(packets, header)
        elif port == CONTROLLER:
            self.escapes.append(Escape("to controller", "a flow sends it there", packets))
        elif port == TABLE:
            self.report_undecided("output to the port table", packets)
        else:
            self.report_drop("it is sent to the bridge itself, or to no port", packets)

    def _normal(self, packets: PacketSet, header: Header) -> None:
        """A learning switch floods until it has learnt. In a tree, it then only sends less."""
        if _IN_PORT.read(header.bits) not in self._bridge.ports:
            self.report_drop("normal drops what comes in by no port of the bridge", packets)
            return
        if not header.bits & MULTICAST:
            header = Header(header.bits | FLOODED, header.original)
        self.output(FLOOD, packets, header)

    def _send(self, port: int, packets: PacketSet, header: Header, is_flood: bool = False) -> None:
        if obstacle := self._obstacle(port, packets, is_flood):
            self.report_drop(obstacle, packets, is_a_copy=True)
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
