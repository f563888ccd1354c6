"""What the bridges achieve by themselves: packets run through the undamaged fabric's real rules."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import repeat

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.planning.policy import Policy
from cellring.controller.updates.versions import loadable
from cellring.rules.ofctl.parse import Listing
from cellring.topologies import Fabric, Network
from cellring.verifier.conditions import Conditions
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import BROADCAST_MAC, PacketClass, ipv4
from cellring.verifier.packets import PacketSet, PacketSpace
from cellring.verifier.simulator import Simulator

Pair = tuple[int, int]

FEW_NEIGHBOURS = 8  # with more, a bridge on trees has other children for nearly every origin
TRIALS_REMEMBERED = 25  # by one simulator, which then starts afresh to free its memory

_BROADCAST = PacketClass("broadcast", ipv4(eth_dst=BROADCAST_MAC).header, target_fields=())


class Unaided:
    """The bridges of a fabric, with rules under this policy and no controller to change them."""

    def __init__(self, fabric: Fabric, policy: Policy = Policy()) -> None:  # noqa: B008
        listings = [Listing(rules) for rules in loadable(Compiler(fabric, policy), frozenset())]
        self._fabric, self._model = fabric, Model(Network(fabric), listings.__getitem__)
        self._lasting_simulators = self._simulators_for_every_origin()
        most_neighbours = max(map(len, fabric.adjacency))
        self._treats_origins_alike = policy.rings > 0 or most_neighbours <= FEW_NEIGHBOURS

    def hops_taken(self, network: Network, pairs: Collection[Pair]) -> dict[Pair, int]:
        """For each pair that is delivered, its hops, counting those spent on paths that failed."""
        if not pairs:
            return {}
        sources, targets = (sorted(set(ends)) for ends in zip(*pairs, strict=True))
        space = PacketSpace(self._fabric, ipv4(), sources, targets)
        sent: dict[int, PacketSet] = defaultdict(int)
        for source, target in pairs:
            sent[source] |= space.from_any([source]) & space.to_server(target)

        simulator, hops = Simulator(self._model, space), {}
        for source, packets in sent.items():
            start = simulator.first_arrival(source)
            for last, _ in simulator.simulate(start, packets, Conditions(network.cut)).deliveries:
                nodes = (visit.arrival.node for visit in last.back_to_source())
                hops[source, last.arrival.node] = sum(map(self._fabric.holds_routes, nodes)) - 1
        return hops

    def receivers(self, network: Network, origins: list[int]) -> int:
        """How many copies are delivered in all, when each origin sends one broadcast."""
        simulator, copies = self._simulator_for(origins), 0
        for origin in origins:
            start, packets = simulator.first_arrival(origin), simulator.space.from_any([origin])
            copies += len(simulator.simulate(start, packets, Conditions(network.cut)).deliveries)
        return copies

    def _simulator_for(self, origins: list[int]) -> Simulator:
        if self._treats_origins_alike:
            return next(self._lasting_simulators)
        return Simulator(self._model, PacketSpace(self._fabric, _BROADCAST, origins, targets=[0]))

    def _simulators_for_every_origin(self) -> Iterator[Simulator]:
        """One remembers what each bridge did, and most bridges do the same in the next trial."""
        space = PacketSpace(self._fabric, _BROADCAST, range(self._fabric.servers), targets=[0])
        while True:
            yield from repeat(Simulator(self._model, space), TRIALS_REMEMBERED)
