"""Reads one bridge's flows and groups, from dumps or from `add-flows` and `add-groups` files."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from cellring.errors import InputError
from cellring.rules.ofctl import render, words
from cellring.rules.ofctl.lines import cleaned_lines
from cellring.rules.ofctl.parse_actions import parse_actions
from cellring.rules.ofctl.parse_match import parse_match
from cellring.rules.ofctl.words import NotModelledError
from cellring.rules.values import Bucket, Flows, Group, GroupKind, Match, Rules

_BOOKKEEPING = re.compile(
    r"\b(?:(?:cookie|duration|n_\w+|\w+_age|\w+_timeout|importance)=[^,\s]*"
    r"|send_flow_rem|reset_counts|check_overlap|no_\w+_counts)\b"
)
_BUCKET_OPTION = re.compile(r"\b(bucket_id|weight|watch_port|watch_group)[:=]([^,\s]+)")
_GROUP_KINDS: dict[str, GroupKind] = {
    "all": "all",
    "select": "select",
    "indirect": "indirect",
    "ff": "ff",
    "fast_failover": "ff",
}


@dataclass
class Listing:
    """A bridge's rules, with the words in which they were given."""

    rules: Rules = field(default_factory=Rules)
    lines: dict[Match, str] = field(default_factory=dict)
    not_modelled: list[str] = field(default_factory=list)

    def describe(self, where: Match) -> str:
        return self.lines.get(where) or render.flow(where, self.rules.flows[where])


def parse_listing(bridge: str, flows_text: str, groups_text: str = "", folder: str = "") -> Listing:
    """Errors give the line in `<folder><bridge>.flows` or `.groups`."""
    flows: Flows = {}
    groups: dict[int, Group] = {}
    listing = Listing(Rules(flows, groups))
    own_port = re.compile(rf'"?\b{bridge}-eth([0-9]+)\b"?|(?<=[:=])"?{bridge}\b(?!-)"?')

    def add_flow(line: str) -> None:
        match, *actions = re.split(r"\bactions?\s*=", line, maxsplit=1)
        if not actions:
            raise ValueError("a flow needs actions=")
        match = ",".join(_BOOKKEEPING.sub("", match).replace(",", " ").split())
        where = parse_match(match)
        flows[where] = parse_actions(actions[0])
        listing.lines[where] = f"{match} actions={actions[0]}".lstrip()

    def add_group(line: str) -> None:
        number, group = _group(line)
        if groups.setdefault(number, group) is not group:
            raise ValueError(f"group {number} is defined twice")

    def read(text: str, file: str, add: Callable[[str], None]) -> None:
        for number, cleaned in enumerate(cleaned_lines(text), 1):
            if not (line := cleaned.removeprefix("add ")):
                continue
            try:
                add(own_port.sub(lambda port: port[1] or "local", line) if bridge in line else line)
            except NotModelledError as what:
                listing.not_modelled.append(f"{file}:{number}: {what}")
            except ValueError as error:
                raise InputError(f"{file}:{number}: {error}") from None

    read(flows_text, f"{folder}{bridge}.flows", add_flow)
    read(groups_text, f"{folder}{bridge}.groups", add_group)
    return listing


def _group(line: str) -> tuple[int, Group]:
    head, *buckets = re.split(r"\bbucket=", line)
    options = dict(words.split(head))
    if strange := options.keys() - {
        *("group_id", "type", "selection_method", "selection_method_param", "fields")
    }:
        raise ValueError(f"unknown group option {min(strange)!r}")
    if "group_id" not in options or options.get("type") not in _GROUP_KINDS:
        raise ValueError("a group needs group_id= and type=all, select, indirect or ff")
    kind = _GROUP_KINDS[options["type"]]
    return words.number(options["group_id"]), Group(kind, tuple(_bucket(b, kind) for b in buckets))


def _bucket(text: str, kind: GroupKind) -> Bucket:
    options = {name: value for name, value in _BUCKET_OPTION.findall(text) if value != "ANY"}
    if kind == "select" and options.get("weight") == "0":
        raise NotModelledError("a select bucket of weight 0")
    port, group = options.get("watch_port"), options.get("watch_group")
    if kind == "ff" and port is None and group is None:
        raise ValueError("a failover bucket needs watch_port or watch_group")
    actions = parse_actions(re.sub(r"\bactions=", "", _BUCKET_OPTION.sub("", text)))
    return Bucket(
        actions, words.port(port) if port else None, words.number(group) if group else None
    )
