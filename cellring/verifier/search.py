"""Checks one class of packet from some sources: by proof, then by following unproved packets."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from cellring.verifier.conditions import Conditions
from cellring.verifier.faults import Fault, FaultBudget
from cellring.verifier.hop_counts import Hops, as_array, fewest_hops, paired
from cellring.verifier.intent import Duties, Intent
from cellring.verifier.judging import Judge
from cellring.verifier.model import Model
from cellring.verifier.packet_classes import PacketClass
from cellring.verifier.packets import PacketSet, PacketSpace
from cellring.verifier.proof import Proof, Unproved
from cellring.verifier.results import ViolationKind
from cellring.verifier.simulator import Simulator

MAX_SUSPECTS = 100
MAX_FURTHER_TRIES = 2_000  # sets of faults, once some have been found to do harm

_NO_MORE = FaultBudget()
_NO_FAULTS = Conditions()


@dataclass(frozen=True)
class Finding:
    """Packets from one source that go wrong in the same way, under the same conditions."""

    kind: ViolationKind
    reason: str
    source: int
    targets: list[int]
    conditions: Conditions
    node: int
    """Where they go wrong."""


@dataclass
class SearchResult:
    findings: list[Finding] = field(default_factory=list)
    is_complete: bool = True
    """False if the search gave up looking for more packets that go wrong."""
    partitions: set[frozenset[Fault]] = field(default_factory=set)
    hops: Hops = field(default_factory=Counter)
    touched: int = 0
    """For a broadcast that was cleared at once, the header bits that any action read or wrote."""
    is_as_ipv4: bool = False
    """No search was made, because the packets fare as unicast IPv4 does."""


def search(
    model: Model,
    packet_class: PacketClass,
    sources: Sequence[int],
    budget: FaultBudget,
    intent: Intent = (),
) -> SearchResult:
    """Look for packets that go wrong, from these sources to each of the class's targets.

    It tries no faults, then one, and so on, so each finding's faults are a smallest set. Packets
    that need only arrive are tried no further than the first number that does harm.
    """
    targets = packet_class.targets(model.fabric.servers)
    space = PacketSpace(model.fabric, packet_class, sources, targets)
    duties = Duties(space, intent)
    simulator = Simulator(model, space, departures=True)
    sent = duties.must_arrive if packet_class.is_broadcast else duties.must_arrive & ~space.to_self
    starts = {simulator.first_arrival(each): space.sent_by(each)[1] & sent for each in sources}
    proof = Proof(simulator, starts)
    result = SearchResult()
    if packet_class.has_one_receiver:
        result.hops = _hops(model, space, proof)
    follower = _Follower(model, space, duties, result)
    follower.follow(duties.watched, budget)
    for most in range(budget.most + 1):
        so_far = FaultBudget(most, budget.of)
        unproved = proof.unproved(so_far)
        result.partitions.update(each.faults for each in unproved.partitions)
        if follower.finds_harm(unproved, so_far):
            result.is_complete &= most == budget.most
            break
    return result


class _Follower:
    """Follows each source's packets all the way, and adds what goes wrong to the result."""

    def __init__(
        self, model: Model, space: PacketSpace, duties: Duties, result: SearchResult
    ) -> None:
        self._space, self._result = space, result
        self._simulator, self._judge = Simulator(model, space), Judge(model, space, duties)
        self._unwatched = ~duties.watched
        self._reported: dict[tuple[int, ViolationKind], PacketSet] = defaultdict(int)
        self._has_found_harm = False
        self._tries_left = MAX_FURTHER_TRIES

    def finds_harm(self, unproved: Unproved, budget: FaultBudget) -> bool:
        """Trying every set of faults is slow, so the likely ones come first."""
        self._has_found_harm = False
        if budget.most:
            for conditions, packets in unproved.suspects[:MAX_SUSPECTS]:
                _, from_one_source = next(self._space.by_source(packets))
                self.follow(from_one_source & self._unwatched, _NO_MORE, conditions)
        self.follow(unproved.packets & self._unwatched, budget, may_give_up=budget.most > 0)
        return self._has_found_harm

    def follow(
        self,
        packets: PacketSet,
        budget: FaultBudget,
        given: Conditions = _NO_FAULTS,
        may_give_up: bool = False,
    ) -> None:
        space = self._space
        if not space.packet_class.is_broadcast:
            packets &= ~space.to_self
        for source, its_packets in space.by_source(packets):
            if source in given.faults:
                continue
            start = self._simulator.first_arrival(source)
            tries = self._simulator.simulate_all(start, its_packets, budget, given=given)
            for conditions, affected, simulation in tries:
                for problem in self._judge.problems(simulation, affected, conditions.faults):
                    kind, reason, wrong, visit = problem
                    self._has_found_harm |= kind not in ("undecided", "to controller")
                    if new := wrong & ~self._reported[source, kind]:
                        self._reported[source, kind] |= new
                        targets, node = space.targets_of(new), visit.arrival.node
                        finding = Finding(kind, reason, source, targets, conditions, node)
                        self._result.findings.append(finding)
                if may_give_up and self._has_found_harm:
                    self._tries_left -= 1
                    if self._tries_left < 0:
                        self._result.is_complete = False
                        return


def _hops(model: Model, space: PacketSpace, proof: Proof) -> Hops:
    fewest = fewest_hops(model, space).ravel()
    hops: Hops = Counter()
    for taken, packets in proof.delivered_after.items():
        hops.update(paired(taken, fewest[as_array(packets, len(fewest))]))
    return hops
