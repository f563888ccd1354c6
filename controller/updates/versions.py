"""Moves one bridge from plan to plan so that no frame ever follows a mixture of two.

A server's bridge stamps each of its host's frames with a version, and every bridge admits only
the versions in use, and one spare. An update has three steps, each finished on all bridges
before the next begins:

1. stage: overlay the rules that differ with stand-ins for a new version alone. If that is the
   spare, a bridge whose rules stay the same needs nothing;
2. switch: stamp the new version, which is when traffic moves;
3. settle: once older frames have drained, write the stand-ins in place, drop old versions and
   admit the next spare.

A stand-in is a flow one priority above the one that it replaces, which also matches the version.

Each step is a function of what a bridge holds now, so it can start from any state at all.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from cellring.controller.pipeline.compiler import Compiler
from cellring.controller.pipeline.layout import (
    BASE_BAND,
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

_FROM_HOST_PORT = match(Table.INGRESS, IngressBand.HOST, IN_PORT_NUMBER.equal(HOST_PORT))
_TO_FROM_HOST = Goto(Table.FROM_HOST)
_FINGERPRINT = Bits("metadata", 0, 64)
_CACHED = 1 << 11  # matches; an update changes much the same ones on every bridge


class Release(NamedTuple):
    """A plan, by its fingerprint, under a version."""

    version: int
    fingerprint: int


class _Shape(NamedTuple):
    """A match with the mask of each field, but none of its values."""

    table: int
    priority: int
    masks: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Installed:
    """What is on one bridge."""

    base: Rules = field(default_factory=Rules)
    """The rules that name no version."""
    versions: Mapping[int, Flows] = field(default_factory=dict)
    """For each version, the flow that admits it and its stand-ins."""
    stamp: Release | None = None
    """What the bridge's host sends under."""

    @property
    def versions_in_use(self) -> set[int]:
        """Those that frames may bear. A spare that has been given no stand-ins is not one.

        A bridge that stamps nothing cannot tell which is the spare, but the servers' bridges can.
        """
        if self.stamp and self.versions.keys() != {
            self.stamp.version,
            spare_of(self.stamp.version),
        }:
            return set(self.versions)
        in_use = {version for version, flows in self.versions.items() if len(flows) > 1}
        return in_use | {self.stamp.version} if self.stamp else in_use

    def __len__(self) -> int:
        count = len(self.base) + sum(len(flows) for flows in self.versions.values())
        if self.stamp is not None:
            count += 1
        return count


class Versioning:
    """What a bridge should hold after each step, and the changes that get it there."""

    def __init__(self, compiler: Compiler) -> None:
        fabric, tag = compiler.fabric, compiler.tag
        self._fabric, self._tag = fabric, tag
        shapes = {_shape(where) for where in compiler.covering_matches}
        self._covering_shapes = sorted(shapes, reverse=True)
        self._covering = lru_cache(_CACHED)(self._find_covering)
        self._shapes_beneath = lru_cache(_CACHED)(self._find_shapes_beneath)
        self._admissions: list[Flows] = [
            {match(Table.ADMIT, BASE_BAND, tag.version.equal(each)): (Goto(Table.PATH),)}
            for each in VERSIONS
        ]

    def staged(self, node: int, installed: Installed, rules: Rules, release: Release) -> Installed:
        version, stamp = release.version, installed.stamp
        is_current = stamp == release and installed.versions_in_use <= {version}
        if is_current or not (installed.versions or stamp):
            # No other version's frames can be here, so there is nothing to keep apart.
            return replace(self.settled(node, rules, release), stamp=stamp)
        if installed.base is rules and installed.versions.get(version) == self._admissions[version]:
            return installed
        flows = installed.base.flows
        stand_ins = self._admissions[version].copy()
        in_version = self._tag.version.equal(version)
        for where, actions in differing(flows, rules.flows).items():
            if where.table < Table.PATH:  # the same in every plan, so someone changed it by hand
                flows = _with(flows, where, actions)
            elif actions is None:
                stand_ins[_stand_in(where, in_version)] = self._beneath(where, rules.flows)
            else:
                stand_ins[_stand_in(where, in_version)] = actions
        versions = {**installed.versions, version: stand_ins}
        return Installed(Rules(flows, rules.groups), versions, stamp)

    def switched(self, node: int, installed: Installed, release: Release) -> Installed:
        if not self._fabric.is_server(node) or installed.stamp == release:
            return installed
        return Installed(installed.base, installed.versions, release)

    def settled(self, node: int, rules: Rules, release: Release) -> Installed:
        if not self._fabric.holds_routes(node):
            return Installed(rules)
        admitted = release.version, spare_of(release.version)
        versions = {each: self._admissions[each] for each in admitted}
        return Installed(rules, versions, release if self._fabric.is_server(node) else None)

    def change(self, node: int, old: Installed, new: Installed) -> Change:
        flows = differing(old.base.flows, new.base.flows)
        if old.versions is not new.versions:
            for version in {*old.versions, *new.versions}:
                flows |= differing(old.versions.get(version, {}), new.versions.get(version, {}))
        if new.stamp is not None and new.stamp != old.stamp:
            flows[_FROM_HOST_PORT] = self._stamping(node, new.stamp)
        return Change(flows, differing_groups(old.base.groups, new.base.groups))

    def written(self, node: int, installed: Installed) -> Rules:
        """The same rules as a bridge stores them, all together."""
        flows = dict(installed.base.flows)
        for of_version in installed.versions.values():
            flows |= of_version
        if installed.stamp is not None:
            flows[_FROM_HOST_PORT] = self._stamping(node, installed.stamp)
        return Rules(flows, installed.base.groups)

    def read(self, node: int, rules: Rules) -> Installed:
        """The inverse of `written`."""
        if not self._fabric.holds_routes(node):
            return Installed(rules)
        base = rules.flows.copy()
        versions: dict[int, Flows] = {}
        for where in rules.flows:
            is_stand_in = where.priority % 2 == 1 and where.table > Table.ADMIT
            if is_stand_in or where.table == Table.ADMIT:
                version = self._version_named(where)
                if version is not None:
                    versions.setdefault(version, {})[where] = base.pop(where)
        stamp = self._release_stamped(node, base.get(_FROM_HOST_PORT))
        if stamp is not None:
            del base[_FROM_HOST_PORT]
        return Installed(Rules(base, rules.groups), versions, stamp)

    def _release_stamped(self, server: int, actions: Actions | None) -> Release | None:
        match actions:
            case (Load(value=tag), Load(value=fingerprint), _) if self._fabric.is_server(server):
                release = Release(self._tag.version.read(tag), fingerprint)
                if actions == self._stamping(server, release):
                    return release
        return None

    def _beneath(self, gone: Match, flows: Flows) -> Actions:
        """What will become of the frames that a flow matched, once it has been deleted.

        A stand-in cannot say "look further", so it repeats the broader flow that will take over.
        """
        for broader in self._covering(gone):
            actions = flows.get(broader)
            if actions is not None:
                return actions
        return DROP

    def _find_covering(self, where: Match) -> list[Match]:
        """The flows that a plan could have which cover this one, highest priority first."""
        values = {term.field: term.value for term in where.terms}
        covering = []
        for table, priority, masks in self._shapes_beneath(_shape(where)):
            terms = [Term(name, values[name] & mask, mask) for name, mask in masks]
            covering.append(Match(table, priority, tuple(terms)))
        return covering

    def _find_shapes_beneath(self, narrow: _Shape) -> list[_Shape]:
        own = dict(narrow.masks)
        return [
            shape
            for shape in self._covering_shapes
            if shape.table == narrow.table
            and shape.priority < narrow.priority
            and all(mask & ~own.get(name, 0) == 0 for name, mask in shape.masks)
        ]

    def _version_named(self, where: Match) -> int | None:
        bits = self._tag.version
        for term in where.terms:
            if term.field == bits.field and term.mask & bits.mask == bits.mask:
                return bits.read(term.value)
        return None

    def _stamping(self, server: int, release: Release) -> Actions:
        """The fingerprint does nothing to a frame. It tells a new controller which plan this is."""
        tag = self._fabric.address(server) | self._tag.version.equal(release.version).value
        return Load(SOURCE, tag), Load(_FINGERPRINT, release.fingerprint), _TO_FROM_HOST


def spare_of(version: int) -> int:
    """The version that is admitted beside this one ahead of need, for the next update.

    Bridges take it to bear no frames, so a version is given to a plan only once its spare is free.
    """
    return (version + 1) % len(VERSIONS)


@lru_cache(_CACHED)
def _stand_in(where: Match, in_version: Term) -> Match:
    return Match.of(where.table, where.priority + 1, *where.terms, in_version)


def _shape(where: Match) -> _Shape:
    masks = tuple((term.field, term.mask) for term in where.terms)
    return _Shape(where.table, where.priority, masks)


def _with(flows: Flows, where: Match, actions: Actions | None) -> Flows:
    """A copy of the flows, with one written or, for None, deleted."""
    changed = dict(flows)
    if actions is None:
        del changed[where]
    else:
        changed[where] = actions
    return changed


def loadable(compiler: Compiler, cut: frozenset[Cable], version: int = 0) -> list[Rules]:
    """Every bridge's rules for these faults, as they stand once an update has settled."""
    return list(each_loadable(compiler, cut, version))


def each_loadable(compiler: Compiler, cut: frozenset[Cable], version: int = 0) -> Iterator[Rules]:
    """The same, one bridge at a time to save memory. The planning is not put off."""
    plan, versioning = compiler.compile(cut), Versioning(compiler)
    release = Release(version, plan.fingerprint)
    return (
        versioning.written(node, versioning.settled(node, rules, release))
        for node, rules in enumerate(plan.rules)
    )
