"""Reads one bridge's flows and groups, from dumps or from `add-flows` and `add-groups` files."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from cellring.errors import InputError
from cellring.rules.fields import as_pattern, unmodelled_terms
from cellring.rules.foreign_actions import Unmodelled, WriteActions, with_nested
from cellring.rules.ofctl import render, words
from cellring.rules.ofctl.action_context import Place
from cellring.rules.ofctl.lines import cleaned_lines
from cellring.rules.ofctl.parse_actions import ActionList, parse_actions
from cellring.rules.ofctl.parse_groups import parse_group
from cellring.rules.ofctl.parse_match import parse_match
from cellring.rules.ofctl.prerequisites import guaranteed_by
from cellring.rules.ofctl.words import NO_NAMES, PortNames
from cellring.rules.values import COOKIE, Actions, Flows, Goto, Group, Match, Rules, ToGroup

# The items before `actions=` that have no bearing on where a packet goes.
_STATISTICS = ("duration", "n_packets", "n_bytes", "idle_age", "hard_age")
_SETTING_BITS = {"cookie": 64, "idle_timeout": 16, "hard_timeout": 16, "importance": 16}
_OUR_COOKIE = f"cookie={COOKIE:#x},"
_FLAGS = ("send_flow_rem", "check_overlap", "reset_counts", "no_packet_counts", "no_byte_counts")


@dataclass
class Listing:
    """A bridge's rules, with the words in which they were given."""

    rules: Rules = field(default_factory=Rules)
    lines: dict[Match, str] = field(default_factory=dict)
    not_modelled: list[str] = field(default_factory=list)
    """The place of each rule that the verifier cannot follow, and what it uses."""
    warnings: list[str] = field(default_factory=list)
    """The place of each flow that Open vSwitch takes, but not as it is written."""
    has_our_cookie: bool = False
    """Some of its text was written by cellring, whose tag the frames will therefore carry."""
    is_plain_host: bool = False
    """The node has no bridge. These rules only stand for the wire from its host to its cable."""

    def describe(self, match: Match) -> str:
        return self.lines.get(match) or render.flow(match, self.rules.flows[match])


def parse_listing(bridge: str, flows_text: str, groups_text: str = "") -> Listing:
    """Read the rules that a bridge holds, as `ovs-ofctl -O OpenFlow13` dumps them.

    They may have come by any version of OpenFlow, so they need not be fit to load again.

    Args:
        bridge: Its name, which the names of its ports begin with.
        flows_text: The output of `dump-flows`.
        groups_text: The output of `dump-groups`.

    Raises:
        InputError: A line cannot be read. The message gives its place.

    >>> len(parse_listing("s0", 'in_port="s0-eth1" actions=pop_vlan,output:2').rules)
    1
    """
    return _Reader(PortNames(bridge), must_load=False).read(bridge, flows_text, groups_text)


def parse_dump(
    bridge: str, file: str, flows: Mapping[int, str], groups: Mapping[int, str]
) -> Listing:
    """Like `parse_listing`, for cleaned lines that were picked from a file, by line number."""
    reader = _Reader(PortNames(bridge), must_load=False)
    reader.read_lines(file, groups.items(), reader.add_group)
    reader.read_lines(file, flows.items(), reader.add_flow)
    return reader.listing


def parse_files(
    bridge: str, ports: Collection[int], flows_text: str, groups_text: str = "", stem: str = ""
) -> Listing:
    """Read the rules that `ovs-ofctl -O OpenFlow13` would load from a bridge's two files.

    Args:
        bridge: Its name.
        ports: The numbers of its ports.
        flows_text: The input for `add-flows`.
        groups_text: The input for `add-groups`.
        stem: The files' path without its suffix, for messages. By default the bridge's name.

    Raises:
        InputError: A line cannot be read, or Open vSwitch would refuse it.

    >>> parse_files("s0", [1, 2], "actions=group:7")
    Traceback (most recent call last):
    cellring.errors.InputError: s0.flows:1: there is no group 7 in s0.groups
    """
    reader = _Reader(PortNames(bridge, frozenset(ports)), must_load=True)
    return reader.read(stem or bridge, flows_text, groups_text)


class _Reader:
    def __init__(self, names: PortNames, must_load: bool) -> None:
        self._names, self._must_load = names, must_load
        self._flows: Flows = {}
        self._groups: dict[int, Group] = {}
        self.listing = Listing(Rules(self._flows, self._groups))
        self._place = ""

    def read(self, stem: str, flows_text: str, groups_text: str) -> Listing:
        self.read_lines(f"{stem}.groups", enumerate(cleaned_lines(groups_text), 1), self.add_group)
        self.read_lines(f"{stem}.flows", enumerate(cleaned_lines(flows_text), 1), self.add_flow)
        return self.listing

    def read_lines(
        self, file: str, lines: Iterable[tuple[int, str]], add: Callable[[str, PortNames], None]
    ) -> None:
        for number, line in lines:
            if not line:
                continue
            # Lines that name no port read the same on every bridge, and so share a cached result.
            names = self._names if self._names.bridge in line else NO_NAMES
            self._place = f"{file}:{number}"
            try:
                add(_without_command(line), names)
            except ValueError as error:
                raise InputError(f"{file}:{number}: {error}") from None

    def add_group(self, line: str, names: PortNames) -> None:
        number, group = parse_group(line, names)
        if number in self._groups:
            raise ValueError(f"group {number} is defined twice")
        buckets = (replace(each, actions=self._placed(each.actions)) for each in group.buckets)
        self._groups[number] = Group(group.kind, tuple(buckets))

    def _placed(self, actions: Actions) -> Actions:
        """The actions, or if any is not modelled, one that says where it is and what it is."""
        for action in with_nested(actions):
            if isinstance(action, Unmodelled):
                what = f"{self._place}: {action.what}"
                self.listing.not_modelled.append(what)
                return (Unmodelled(what),)
        return actions

    def add_flow(self, line: str, names: PortNames) -> None:
        divider = re.search(r"\bactions? ?=", line)
        if not divider:
            raise ValueError("a flow needs actions=")
        head, actions_text = line[: divider.start()], line[divider.end() :]
        self.listing.has_our_cookie |= _OUR_COOKIE in head
        match_text = ",".join(_match_items(head))
        match, warning = parse_match(match_text, names)
        if warning:
            self.listing.warnings.append(f"{self._place}: {warning}")
        parsed = parse_actions(actions_text, Place.FLOW, guaranteed_by(match.terms), names)
        actions = parsed.actions
        if items := unmodelled_terms(match.terms):
            actions = (Unmodelled(f"the field {items[0].partition('=')[0]}"),)
        elif self._must_load:
            self._check_actions(match, parsed)
            if "check_overlap" in head:
                self._check_overlap(match)
        self._flows[match] = self._placed(actions)
        self.listing.lines[match] = f"{match_text} actions={actions_text}".lstrip()

    def _check_actions(self, match: Match, parsed: ActionList) -> None:
        if parsed.unmet_prerequisite:
            raise ValueError(parsed.unmet_prerequisite)
        self._check_targets(match, parsed.actions)

    def _check_targets(self, match: Match, actions: Actions) -> None:
        for action in actions:
            match action:
                case Goto(table) if table <= match.table:
                    raise ValueError(f"goto_table must name a table after {match.table}")
                case ToGroup(number) if number not in self._groups:
                    raise ValueError(f"there is no group {number} in {self._names.bridge}.groups")
                case WriteActions(written):
                    self._check_targets(match, written)

    def _check_overlap(self, match: Match) -> None:
        if match in self._flows:  # it replaces that flow, and is not checked
            return
        value, mask = as_pattern(match.terms)
        for other in self._flows:
            if (other.table, other.priority) != (match.table, match.priority):
                continue
            other_value, other_mask = as_pattern(other.terms)
            if value & other_mask == other_value & mask:
                earlier = self.listing.describe(other)
                raise ValueError(f"it has check_overlap, and overlaps `{earlier}`")


def _without_command(line: str) -> str:
    command = re.match(r"(add|add_or_mod|delete|modify)(_strict)?(?:[, ]+|$)", line)
    if not command:
        return line
    if command[0].rstrip(", ") != "add":
        raise ValueError(
            f"{command[1]} is not supported here: list the rules as they should end up"
        )
    return line[command.end() :]


def _match_items(head: str) -> Iterator[str]:
    """The items before `actions=`, less statistics, timeouts and flags."""
    for item in head.replace(",", " ").split():
        key, _, value = item.replace(":", "=", 1).partition("=")
        if key in _SETTING_BITS:
            words.number(value, _SETTING_BITS[key])
        elif key in _STATISTICS and not value:
            raise ValueError(f"{key} needs a value")
        elif key not in _STATISTICS and key not in _FLAGS:
            yield item
