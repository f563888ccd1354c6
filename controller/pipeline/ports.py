"""The rules that depend on a bridge's ports alone, and so never change."""

from functools import lru_cache

from cellring.controller.pipeline.layout import (
    BASE_BAND,
    DESTINATION,
    IN_PORT_NUMBER,
    MULTICAST,
    PROBE,
    PROBE_REPLY,
    SOURCE,
    Diversion,
    FromHostBand,
    IngressBand,
    MulticastBand,
    Table,
    Tag,
    match,
)
from cellring.controller.pipeline.prefixes import exact_cover
from cellring.rules.values import (
    DROP,
    IN_PORT,
    Action,
    Bits,
    Bucket,
    Flows,
    Goto,
    Group,
    Load,
    Move,
    Output,
    Resubmit,
    Rules,
    Term,
    ToGroup,
)
from cellring.topologies import Fabric
from cellring.topologies.model.addressing import ROUTED_ADDRESS_BITS
from cellring.topologies.model.fabric import MAC_BASE

DEAD_END_GROUP = 0
"""What a fallback bucket watches. Every other group has its port's number."""

# Open vSwitch will not send a frame out of the port that it came in by; a returning one must.
_FORGET_IN_PORT = Load(Bits("in_port", 0, 16), 0)
_ARP = Bits("eth_type", 0, 16).equal(0x0806)
_FIRST_IP, _WHOLE_IP = 0x0A_00_00_01, 0xFF_FF_FF_FF  # 10.x.y.1, with the address in x.y


def switch_rules(fabric: Fabric, tag: Tag, switch: int) -> Rules:
    """Pass a frame to the port that it names, or hand it back unchanged if that port is down."""
    ports = fabric.ports(switch)
    flows: Flows = {
        match(Table.INGRESS, IngressBand.CABLE, tag.exit.equal(port - 1)): (ToGroup(port),)
        for port in ports
    }
    return Rules(flows | _probes(), _failover_groups(ports, Output(IN_PORT)))


def router_rules(fabric: Fabric, tag: Tag, router: int) -> Rules:
    flows = _ingress(fabric, tag, router) | _probes() | _turn(tag)
    if fabric.is_server(router):
        flows |= _from_host(fabric)
    multicast = match(Table.UNICAST, MulticastBand.TO_BROADCAST_TABLE, MULTICAST.equal(1))
    flows[multicast] = (Goto(Table.BROADCAST),)
    return Rules(flows, _failover_groups(fabric.ports(router), Resubmit(Table.TURN)))


def _failover_groups(ports: dict[int, int], otherwise: Action) -> dict[int, Group]:
    # A failover bucket must watch something, and a group that watches nothing is always live.
    fallback = Bucket((otherwise,), watch_group=DEAD_END_GROUP)
    groups = {DEAD_END_GROUP: Group("indirect", (Bucket((otherwise,)),))}
    for port in ports:
        groups[port] = Group("ff", (Bucket((Output(port),), watch_port=port), fallback))
    return groups


def _ingress(fabric: Fabric, tag: Tag, server: int) -> Flows:
    arrived = (_FORGET_IN_PORT, Goto(Table.ADMIT))
    handed_back = (_FORGET_IN_PORT, Goto(Table.TURN))
    flows: Flows = {}
    for port, far in fabric.ports(server).items():
        from_port = IN_PORT_NUMBER.equal(port)
        if fabric.holds_routes(far):
            flows[match(Table.INGRESS, IngressBand.CABLE, from_port)] = arrived
        else:
            meant_for_us = tag.exit.equal(fabric.port(far, server) - 1)
            to_us = match(Table.INGRESS, IngressBand.ADDRESSED_BY_SWITCH, from_port, meant_for_us)
            flows[to_us] = arrived
            flows[match(Table.INGRESS, IngressBand.CABLE, from_port)] = handed_back
    return flows


def _probes() -> Flows:
    """Answer a probe by the port that it came in by. Drop a reply that nobody is waiting for."""
    answer = (Load(SOURCE, PROBE_REPLY), Output(IN_PORT))
    return {
        match(Table.INGRESS, IngressBand.PROBING, SOURCE.equal(PROBE)): answer,
        match(Table.INGRESS, IngressBand.PROBING, SOURCE.equal(PROBE_REPLY)): DROP,
    }


def _turn(tag: Tag) -> Flows:
    """Reverse a frame that met a dead cable. One already returning matches nothing, and ends."""
    flows: Flows = {}
    for downward in (0, 1):
        outbound = match(
            Table.TURN, BASE_BAND, tag.returning.equal(0), tag.downward.equal(downward)
        )
        flows[outbound] = (
            Load(tag.returning, 1),
            Load(tag.downward, 1 - downward),
            Goto(Table.ADMIT),
        )
    return flows


@lru_cache(maxsize=1)  # the same for every server
def _from_host(fabric: Fabric) -> Flows:
    """An ARP request for a server goes to it alone, since its MAC follows from its IP.

    A request for any other address is broadcast like any other frame.
    """
    copy_address = Move(
        Bits("arp_tpa", 8, ROUTED_ADDRESS_BITS), Bits(DESTINATION.field, 0, ROUTED_ADDRESS_BITS)
    )
    to_that_server = (Load(DESTINATION, MAC_BASE), copy_address, Goto(Table.UNICAST))
    table, request = Table.FROM_HOST, (_ARP, MULTICAST.equal(1))
    # No server has an address with these bits set, and a host must not forge a diversion.
    unicast = MULTICAST.equal(0), Diversion.ALL.equal(0)
    flows: Flows = {match(table, FromHostBand.ANY_UNICAST, *unicast): (Goto(Table.UNICAST),)}
    for address, wildcards in exact_cover(map(fabric.address, range(fabric.servers))):
        asked_for = Term("arp_tpa", _FIRST_IP | address << 8, _WHOLE_IP & ~(wildcards << 8))
        flows[match(table, FromHostBand.ARP_FOR_A_SERVER, *request, asked_for)] = to_that_server
    return flows
