"""What a packet's fate depends on, besides its header: faults, and the results of hashing."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

from cellring.rules.fields import mask_of
from cellring.rules.values import Bucket, Spread
from cellring.topologies import Cable
from cellring.verifier.faults import Fault
from cellring.verifier.model import BridgeModel
from cellring.verifier.packets import Header, PacketSet, add

MAX_WATCH_DEPTH = 128  # Open vSwitch's own limit

_ADDRESSES_AND_PORTS = mask_of("eth_type", "ip_src", "ip_dst", "nw_proto", "tp_src", "tp_dst")
_ALL_HASH_INPUTS = _ADDRESSES_AND_PORTS | mask_of("eth_src", "eth_dst", "vlan_tci")
_HASH_INPUTS = {"eth_src": mask_of("eth_src"), "symmetric_l4": _ALL_HASH_INPUTS}


def hash_inputs(action: Spread) -> int:
    """A mask of the header bits that may go into the action's hash."""
    return _HASH_INPUTS.get(action.hash_function.fields, _ADDRESSES_AND_PORTS)


class HashChoice(NamedTuple):
    """One result of a hash: a select group's bucket, or a `multipath` action's number."""

    node: int
    hash_key: Hashable
    """Equal for two hashes only if they must agree: the same function of the same header."""
    option: int


class Conditions(NamedTuple):
    """Faults beyond the network's own, and the hashed choices that are not the first option."""

    faults: frozenset[Fault] = frozenset()
    choices: frozenset[HashChoice] = frozenset()


Dependencies = dict[Cable | HashChoice, PacketSet]
"""Each live cable and untaken choice, with the packets whose fate depended on it."""


class BridgeConditions:
    """Answers one bridge's questions about ports and hashes, and records which were asked.

    With `choices` None, a hash gives all its results at once.
    """

    def __init__(
        self,
        bridge: BridgeModel,
        as_sent: Header,
        cut: Collection[Cable],
        choices: Collection[HashChoice] | None,
    ) -> None:
        self._bridge, self._as_sent, self._cut, self._choices = bridge, as_sent, cut, choices
        self.dependencies: Dependencies = {}
        self.has_hashed = False

    def port_is_live(self, port: int, packets: PacketSet) -> bool:
        if port in self._bridge.ports_set_down:
            return False
        peer = self._bridge.peers.get(port)
        if peer is None:
            return port in self._bridge.ports
        if peer.cable in self._cut:
            return False
        add(self.dependencies, peer.cable, packets)
        return True

    def buckets_to_run(self, number: int, header: Header, packets: PacketSet) -> list[int]:
        """The positions of the buckets that a group runs for these packets."""
        group = self._bridge.listing.rules.groups[number]
        if group.kind in ("all", "indirect"):
            return list(range(len(group.buckets)))
        live = []
        for position, bucket in enumerate(group.buckets):
            if self._bucket_is_live(bucket, packets):
                if group.kind == "ff":
                    return [position]
                live.append(position)
        hash_key = number, self._changes(header, _ALL_HASH_INPUTS)
        return self._hashed(hash_key, live, packets)

    def spread_values(self, action: Spread, header: Header, packets: PacketSet) -> list[int]:
        """The numbers that a `multipath` action loads for these packets."""
        hash_key = action.hash_function, action.count, self._changes(header, hash_inputs(action))
        return self._hashed(hash_key, list(range(action.count)), packets)

    def _hashed(self, hash_key: Hashable, options: list[int], packets: PacketSet) -> list[int]:
        """Any packet may hash to any option. Take the first unless told, and record the rest."""
        self.has_hashed = True
        if self._choices is None:
            return options
        others = [HashChoice(self._bridge.node, hash_key, at) for at in range(1, len(options))]
        for choice in others:
            if choice in self._choices:
                return [options[choice.option]]
        for choice in others:
            add(self.dependencies, choice, packets)
        return options[:1]

    def _changes(self, header: Header, mask: int) -> tuple[int, int]:
        """How the bits under `mask` differ from those that were sent."""
        sent = self._as_sent
        return (header.bits ^ sent.bits) & mask, (header.original ^ sent.original) & mask

    def _bucket_is_live(
        self, bucket: Bucket, packets: PacketSet, watched_groups: tuple[int, ...] = ()
    ) -> bool:
        if len(watched_groups) >= MAX_WATCH_DEPTH:
            return False
        port, number = bucket.watch_port, bucket.watch_group
        if port is not None and (self.port_is_live(port, packets) or self._only_looks_live(port)):
            return True
        if number is None:
            return port is None
        group = self._bridge.listing.rules.groups.get(number)
        if group is None or number in watched_groups:
            return False
        watched_groups += (number,)
        return any(self._bucket_is_live(each, packets, watched_groups) for each in group.buckets)

    def _only_looks_live(self, port: int) -> bool:
        peer = self._bridge.peers.get(port)
        if peer is None or port in self._bridge.ports_set_down:
            return False
        return peer.cable in self._bridge.unnoticed
