"""The tables of a router's bridge, and the tag that a frame carries between bridges."""

from dataclasses import dataclass
from enum import IntEnum

from cellring.controller.planning.tunnels import MAX_PATHS
from cellring.errors import InputError
from cellring.rules.values import Actions, Bits, Load, Match, Output, Term
from cellring.topologies import Fabric
from cellring.topologies.model.addressing import ROUTED_ADDRESS_BITS
from cellring.topologies.model.digits import bits_for
from cellring.topologies.model.fabric import HOST_PORT, MAC_BASE

MAX_COMPILED = 4_096  # servers: shortest routes take a rule for most pairs

IN_PORT_NUMBER = Bits("in_port", 0, 32)
SOURCE = Bits("eth_src", 0, 48)
DESTINATION = Bits("eth_dst", 0, 48)
MULTICAST = Bits("eth_dst", 40, 1)

VERSION_BITS = 3
MAX_LANE_BITS = 8

# Read as tags, these two have every lane bit set, and no frame is given that lane.
PROBE = 0xFF_FF_FF_FF_FF_FF
"""The source address of a frame that asks a bridge whether it still forwards."""
PROBE_REPLY = 0xFF_FF_FF_FF_FF_FE
"""The source address with which the bridge sends that frame back."""


class Table(IntEnum):
    """docs/pipeline.md lists the flows of each."""

    INGRESS = 0
    TURN = 1
    ADMIT = 2
    PATH = 3
    FROM_HOST = 4
    UNICAST = 5
    BROADCAST = 6
    UNREACHABLE = 7
    DIVERT = 8
    SEND = 9
    HASH = 10
    CHOOSE = 11


# A flow's band decides its priority within its table, and the higher band wins. The bands of
# address prefixes depend on the fabric, so `Prefixes` has those.

BASE_BAND = 1
"""For flows that overlap no other, or that serve when no other does."""


class IngressBand(IntEnum):
    CABLE = 1
    ADDRESSED_BY_SWITCH = 2
    PROBING = 3
    HOST = 4
    AWAITED_REPLY = 5


class PathBand(IntEnum):
    """Each narrows the one before, since a tunnel's number may mean another in the next plan."""

    ARRIVING = 1
    PASSING = 2
    RETURNED = 3
    UNDELIVERABLE = 4


class FromHostBand(IntEnum):
    """Flows for unicast frames cannot overlap those for multicast, so the two share numbers."""

    ANY_UNICAST = 1
    MULTIPATH = 2

    ANY_MULTICAST = 1
    ARP_FOR_A_SERVER = 3


class MulticastBand(IntEnum):
    """For multicast frames in the UNICAST table, where they overlap no destination prefix."""

    TO_BROADCAST_TABLE = 1
    FROM_ISOLATED_SERVER = 2


class RingBand(IntEnum):
    PASS_ON = 1
    LAST_STOP = 2


class UnreachableBand(IntEnum):
    ANY_UNICAST = 1
    AFTER_TUNNEL = 2
    AFTER_TUNNEL_BY_ORIGIN = 3


class DivertBand(IntEnum):
    ON_ROUTE = 1
    RESUME_ROUTE = 2
    CARRY_ON = 3
    STILL_BLOCKED = 4
    EXPIRED = 5


def priority(band: int) -> int:
    """Priorities are even: the odd one above each is kept for its stand-in during an update."""
    return 2 * band


PROBE_REPLY_PRIORITY = priority(IngressBand.AWAITED_REPLY)
"""Above all else in table 0, for the flow by which a controller catches the reply to its probe."""


def match(table: Table, band: int, *terms: Term) -> Match:
    return Match.of(int(table), priority(band), *terms)


class Diversion:
    """Where a unicast frame has got to, once a dead server has put it off its route.

    These are the bits of the destination address that are zero in every server's.
    """

    PLACE = Bits(DESTINATION.field, ROUTED_ADDRESS_BITS, 21)
    """The ring, or a step of a bypass. It is zero while the frame follows the routes."""
    LAPPED = Bits(DESTINATION.field, 37, 1)
    """The frame has passed the start of that ring or bypass."""
    EXPIRED = Bits(DESTINATION.field, 38, 1)
    """It has passed the start twice, and so has been all the way round."""
    DIVERTED = Bits(DESTINATION.field, 39, 1)
    """Set until delivery, so that a frame takes one bypass at most."""
    ALL = Bits(DESTINATION.field, ROUTED_ADDRESS_BITS, 24)


def addressed_to(address: int) -> Term:
    """Matches the frames for the server with this address, diverted or not."""
    return Term(DESTINATION.field, MAC_BASE | address, DESTINATION.mask & ~Diversion.ALL.mask)


def require_few_enough_routers(fabric: Fabric) -> None:
    fabric.require_at_most(MAX_COMPILED, "a set of rules")
    if fabric.routers > MAX_COMPILED:
        raise InputError(
            f"{fabric.spec} has {fabric.routers:,} servers and routing switches, and a set of "
            f"rules takes at most {MAX_COMPILED:,}: choose a smaller size"
        )


@dataclass(frozen=True)
class Tag:
    """The fabric's own header, written over the source MAC address and undone on delivery.

    Unlike a VLAN or MPLS tag it adds no bytes, has room for all three layers, and works for any
    EtherType. Widths follow the fabric; the fields are listed from the lowest bit.
    """

    origin: Bits
    """The sender's address, stamped by its bridge, so it cannot be forged."""
    version: Bits
    """Which release of the rules the frame follows from end to end."""
    lane: Bits
    """Tells apart the ways in which one frame may reach a server, such as several rings."""
    exit: Bits
    """The port, less one, by which the next switch must pass the frame on."""
    returning: Bits
    """The frame met a dead cable and is going back to the start of its tunnel."""
    downward: Bits
    """The frame is moving towards the tunnel's lower-numbered server."""
    rank: Bits
    """Which of the tunnel's paths the frame is on, counting from 0."""
    tunnel: Bits
    """The number of the tunnel that the frame is in."""

    @classmethod
    def of(cls, fabric: Fabric, rings: int = 1) -> "Tag":
        """The layout for a fabric with so many rings. Raises `InputError` if it does not fit."""
        require_few_enough_routers(fabric)
        addresses = fabric.address(fabric.servers - 1) + 1
        if bits_for(addresses) > ROUTED_ADDRESS_BITS:
            raise InputError(
                f"{fabric.spec} has addresses that do not fit 10.x.y.1: make its `address` "
                f"return numbers below {1 << ROUTED_ADDRESS_BITS:,}"
            )
        cable_counts = [len(far_ends) for far_ends in fabric.cabling]
        most_cables = max(cable_counts[: fabric.routers])
        hops = sum(map(len, fabric.adjacency)) // 2
        counts = {
            "origin": addresses,
            "version": 1 << VERSION_BITS,
            "lane": rings + 1,
            "exit": max(cable_counts[fabric.routers :], default=1),
            "returning": 2,
            "downward": 2,
            # A tunnel may need one set of paths against cuts, and another against dead nodes.
            "rank": min(MAX_PATHS, 2 * most_cables - 1),
            # An estimate of the legs that each ring adds. This field also gets all the spare bits.
            "tunnel": hops + rings * (fabric.cable_count + len(fabric.nodes)) * 2,
        }
        widths = {name: bits_for(count) for name, count in counts.items()}
        spare = SOURCE.width - sum(widths.values())
        if spare < 0:
            raise InputError(
                f"{fabric.spec} has too many hops for the 48-bit tag: choose a smaller size"
            )
        for_lanes = min(spare, MAX_LANE_BITS - widths["lane"])
        widths["lane"] += for_lanes
        widths["tunnel"] += spare - for_lanes
        fields, offset = {}, 0
        for name, width in widths.items():
            fields[name] = Bits(SOURCE.field, offset, width)
            offset += width
        return cls(**fields)

    @property
    def lanes(self) -> int:
        """How many lanes there are. The highest number is not one, so no tag looks like a probe."""
        return (1 << self.lane.width) - 1

    @property
    def path(self) -> Bits:
        """All the fields of the tunnel layer, which lie together so that one action sets them."""
        end = self.tunnel.offset + self.tunnel.width
        return Bits(SOURCE.field, self.exit.offset, end - self.exit.offset)

    @property
    def deliver(self) -> Actions:
        """Turn the tag back into the sender's MAC address and hand the frame to the host."""
        above_origin = Bits(SOURCE.field, self.origin.width, SOURCE.width - self.origin.width)
        return Load(above_origin, above_origin.read(MAC_BASE)), Output(HOST_PORT)
