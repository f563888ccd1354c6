"""Shows that ARP requests fare as IPv4 does, so that one proof will do for both."""

from collections.abc import Iterator

from cellring.rules.fields import mask_of
from cellring.verifier.field_usage import SAME_IN_IP_AND_ARP
from cellring.verifier.merged_sources import MergedSources
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import ARP_REQUEST, PacketClass, ipv4
from cellring.verifier.simulator import Simulator

_SHARED_BITS = mask_of(*SAME_IN_IP_AND_ARP)


def requests_leave_as_ipv4(model: Model) -> bool:
    """Whether each sender's bridge readdresses a request to its target, and sends it as IPv4.

    If unicast goes by MAC address alone, the two then differ only in bits that no rule looks at.
    """
    steps = zip(_first_steps(model, ipv4()), _first_steps(model, ARP_REQUEST), strict=True)
    return all(of_ipv4 is not None and of_ipv4 == of_request for of_ipv4, of_request in steps)


def _first_steps(model: Model, packet_class: PacketClass) -> Iterator[list[object] | None]:
    """What leaves each sender's tables. None if faults, a hash or other bits have a part in it."""
    space = MergedSources(model.fabric, packet_class)
    simulator, as_sent = Simulator(model, space, departures=True), space.as_sent
    for source in space.sources:
        outcome = simulator.outcome(simulator.first_arrival(source), frozenset(), None)
        copies: list[object] = []
        changed = 0
        for (port, packets, header), onward in outcome.sent:
            shared = header.bits & _SHARED_BITS, header.original & _SHARED_BITS
            copies.append((port, packets, shared, onward and onward.call))
            changed |= (header.bits ^ as_sent.bits) | (header.original ^ as_sent.original)
        is_unsettled = outcome.dependencies or outcome.has_hashed or outcome.escapes
        yield None if is_unsettled or changed & ~_SHARED_BITS else copies
