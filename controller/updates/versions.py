"""Moves one bridge from plan to plan so that no frame ever follows a mixture of two.

A server's bridge stamps each of its host's frames with a version, and every bridge admits only
the versions that it has rules for. An update has three steps, each finished on all bridges
before the next begins:

1. stage: admit a new version, and overlay the rules that differ with stand-ins for it alone;
2. switch: stamp the new version, which is when traffic moves;
3. settle: once older frames have drained, write the stand-ins in place and drop old versions.

Each step is a function of what a bridge holds now, so it can start from any state at all.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.pipeline.layout import (
    IN_PORT_NUMBER,
    SOURCE,
    VERSION_BITS,
    IngressBand,
    Table,
    match,
)
from cellring.rules.values import (
    DROP,
    Actions,
    Bits,
    Change,
    Flows,
    Goto,
    Load,
    Match,
    Rules,
    Term,
    differing,
    differing_groups,
)
from cellring.topologies import Cable
from cellring.topologies.model.fabric import HOST_PORT

VERSIONS = range(1 << VERSION_BITS)

_FROM_HOST = match(Table.INGRESS, IngressBand.HOST, IN_PORT_NUMBER.equal(HOST_PORT))
_FINGERPRINT = Bits("metadata", 0, 64)
_CACHED = 1 << 11  # matches; an update changes much the same ones on every bridge


class Release(NamedTuple):
    """A plan, by its fingerprint, under a version."""

    version: int
    fingerprint: int


@dataclass(frozen=True)
class Installed:
    """What is on one bridge."""

    base: Rules = field(default_factory=Rules)
    """The rules that name no version."""
    versions: Mapping[int, Flows] = field(default_factory=dict)
    """For each version, the flow that admits it and its stand-ins."""
    stamp: int | None = None

    def __len__(self) -> int:
        return len(self.base) + sum(map(len, self.versions.values())) + (self.stamp is not None)


class Versioning:
    def __init__(self, compiler: Compiler) -> None:
        self._fabric, self._tag = fabric, tag = compiler.fabric, compiler.tag
        shapes = {where._replace(terms=_masks(where)) for where in compiler.broad_flows}
        self._broad_shapes = sorted(shapes, reverse=True)
        self._broader = lru_cache(_CACHED)(self._all_broader)
        self._admitting = [match(Table.ADMIT, 1, tag.version.equal(each)) for each in VERSIONS]
        self._stamping = {
            (server, version): self._stamp(server, version)
            for server, version in product(range(fabric.servers), VERSIONS)
        }

    def staged(self, node: int, holding: Installed, rules: Rules, release: Release) -> Installed:
        if {*holding.versions, holding.stamp} <= {release.version, None}:
            # No other version's frames can be here, so there is nothing to keep apart.
            return replace(self.settled(node, rules, release), stamp=holding.stamp)
        flows = holding.base.flows
        stand_ins = self._admission(release)
        in_version = self._tag.version.equal(release.version)
        for where, actions in differing(flows, rules.flows).items():
            if where.table < Table.PATH:  # the same in every plan, so this is damage
                flows = _with(flows, where, actions)
            else:
                stand_ins[_stand_in(where, in_version)] = (
                    self._beneath(where, rules.flows) if actions is None else actions
                )
        versions = {**holding.versions, release.version: stand_ins}
        return Installed(Rules(flows, rules.groups), versions, holding.stamp)

    def switched(self, node: int, holding: Installed, release: Release) -> Installed:
        if not self._fabric.is_server(node):
            return holding
        return Installed(holding.base, holding.versions, release.version)

    def settled(self, node: int, rules: Rules, release: Release) -> Installed:
        if not self._fabric.is_server(node):
            return Installed(rules)
        return Installed(rules, {release.version: self._admission(release)}, release.version)

    def serving(self, holding: Installed) -> Release | None:
        """The release that this bridge's host sends under."""
        if holding.stamp is not None:
            match holding.versions.get(holding.stamp, {}).get(self._admitting[holding.stamp]):
                case (Load(value=fingerprint), Goto()):
                    return Release(holding.stamp, fingerprint)
        return None

    def change(self, node: int, old: Installed, new: Installed) -> Change:
        flows = differing(old.base.flows, new.base.flows)
        for version in {*old.versions, *new.versions}:
            flows |= differing(old.versions.get(version, {}), new.versions.get(version, {}))
        if new.stamp is not None and new.stamp != old.stamp:
            flows[_FROM_HOST] = self._stamping[node, new.stamp]
        return Change(flows, differing_groups(old.base.groups, new.base.groups))

    def written(self, node: int, holding: Installed) -> Rules:
        """The holding as a bridge stores it."""
        flows = dict(holding.base.flows)
        for of_version in holding.versions.values():
            flows |= of_version
        if holding.stamp is not None:
            flows[_FROM_HOST] = self._stamping[node, holding.stamp]
        return Rules(flows, holding.base.groups)

    def read(self, node: int, rules: Rules) -> Installed:
        """The inverse of `written`."""
        if not self._fabric.is_server(node):
            return Installed(rules)
        base: Flows = {}
        versions: dict[int, Flows] = {}
        for where, actions in rules.flows.items():
            version = self._version_named(where)
            (base if version is None else versions.setdefault(version, {}))[where] = actions
        stamps = (each for each in VERSIONS if self._stamping[node, each] == base.get(_FROM_HOST))
        if (stamp := next(stamps, None)) is not None:
            del base[_FROM_HOST]
        return Installed(Rules(base, rules.groups), versions, stamp)

    def _beneath(self, gone: Match, flows: Flows) -> Actions:
        """What will become of the frames that a flow matched, once it has been deleted.

        A stand-in cannot say "look further", so it repeats the broader flow that will take over.
        """
        for broader in self._broader(gone):
            if (actions := flows.get(broader)) is not None:
                return actions
        return DROP

    def _all_broader(self, where: Match) -> list[Match]:
        """The flows that a plan could have which cover this one, highest priority first."""
        known = {term.field: term for term in where.terms}
        return [
            Match(
                table,
                priority,
                tuple(t._replace(value=known[t.field].value & t.mask) for t in masks),
            )
            for table, priority, masks in self._broad_shapes
            if table == where.table
            and priority < where.priority
            and all(name in known and not mask & ~known[name].mask for name, _, mask in masks)
        ]

    def _version_named(self, where: Match) -> int | None:
        if where.table < Table.ADMIT:  # a probe's address covers the version's bits too
            return None
        bits = self._tag.version
        for term in where.terms:
            if term.field == bits.field and term.mask & bits.mask == bits.mask:
                return bits.read(term.value)
        return None

    def _admission(self, release: Release) -> Flows:
        actions = (Load(_FINGERPRINT, release.fingerprint), Goto(Table.PATH))
        return {self._admitting[release.version]: actions}

    def _stamp(self, server: int, version: int) -> Actions:
        tag = self._fabric.address(server) | self._tag.version.equal(version).value
        return Load(SOURCE, tag), Goto(Table.FROM_HOST)


@lru_cache(_CACHED)
def _stand_in(where: Match, in_version: Term) -> Match:
    return Match.of(where.table, where.priority + 1, *where.terms, in_version)


def _masks(where: Match) -> tuple[Term, ...]:
    return tuple(term._replace(value=0) for term in where.terms)


def _with(flows: Flows, where: Match, actions: Actions | None) -> Flows:
    others = {other: its_actions for other, its_actions in flows.items() if other != where}
    return others if actions is None else {**others, where: actions}


def loadable(compiler: Compiler, cut: frozenset[Cable], version: int = 0) -> list[Rules]:
    """Every bridge's rules for these faults, as they stand once an update has settled."""
    plan, versioning = compiler.compile(cut), Versioning(compiler)
    release = Release(version, plan.fingerprint)
    return [
        versioning.written(node, versioning.settled(node, rules, release))
        for node, rules in enumerate(plan.rules)
    ]
