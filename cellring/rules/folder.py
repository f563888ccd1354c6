"""A folder of `<bridge>.flows` and `<bridge>.groups` files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cellring.errors import InputError
from cellring.rules.ofctl import render
from cellring.rules.ofctl.parse import Listing, parse_files
from cellring.rules.values import Rules
from cellring.text import read_text
from cellring.topologies import Fabric
from cellring.topologies.model.fabric import HOST_PORT

_SUFFIXES = (".flows", ".groups")
_WORDS_FOR_RULES = {"flow", "flows", "group", "groups", "rule", "rules"}
_BACKUP_ENDING = re.compile(r"(~|\.bak|\.orig|\.old|\.save)$")


class RuleFiles(NamedTuple):
    stem: Path
    """The path of both files without their suffixes, for messages."""
    flows: str
    groups: str


def read_listings(fabric: Fabric, folder: Path) -> list[Listing]:
    """Each node's rules, as they would be after loading the folder.

    Raises:
        InputError: As `read_rule_files` does, or for a line that Open vSwitch would refuse.
    """
    listings = []
    for node, (stem, flows, groups) in enumerate(read_rule_files(fabric, folder)):
        ports = list(fabric.ports(node))
        if fabric.is_server(node):
            ports.append(HOST_PORT)
        listings.append(parse_files(fabric.bridge(node), ports, flows, groups, str(stem)))
    return listings


def read_rule_files(fabric: Fabric, folder: Path) -> list[RuleFiles]:
    """Each node's flows and groups as text; empty where it has no file.

    The files are named after the node's bridge, or after its label.

    Raises:
        InputError: The folder is missing or has no flows, or a file of rules in it is misnamed,
            is not text, or is for a bridge that the fabric does not have.
    """
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    _refuse_misnamed(fabric, folder)
    files = _rule_files(folder)
    if not any(file.suffix == ".flows" for file in files):
        first = fabric.bridge(0)
        raise InputError(
            f"{folder} has no rules: name the files {first}.flows, {first}.groups and so on"
        )
    stems = _stems(fabric, files)
    _refuse_unknown_bridges(stems, fabric, files, "is it for another topology?")
    texts = {file.name: read_text(file) for file in files}
    return [
        RuleFiles(folder / stem, texts.get(f"{stem}.flows", ""), texts.get(f"{stem}.groups", ""))
        for stem in stems
    ]


def write_rule_files(
    fabric: Fabric, all_rules: Iterable[Rules], folder: Path, overwrite: bool
) -> int:
    """Write two files for each node, given the nodes' rules in order, and count the rules.

    Raises:
        InputError: The folder already has rules, unless they are for this fabric's bridges and
            `overwrite` is set.
    """
    folder.mkdir(parents=True, exist_ok=True)
    earlier = _rule_files(folder)
    if earlier and not overwrite:
        raise InputError(f"{folder} already has rules: choose another folder, or --overwrite")
    bridges = [*map(fabric.bridge, fabric.nodes)]
    _refuse_unknown_bridges(bridges, fabric, earlier, "remove it, or choose another folder")
    count = 0
    for node, rules in enumerate(all_rules):
        count += len(rules)
        (folder / f"{fabric.bridge(node)}.flows").write_text(render.flows_file(rules))
        (folder / f"{fabric.bridge(node)}.groups").write_text(render.groups_file(rules))
    return count


def _visible_entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def _rule_files(folder: Path) -> list[Path]:
    return [entry for entry in _visible_entries(folder) if entry.suffix in _SUFFIXES]


def _stems(fabric: Fabric, files: list[Path]) -> list[str]:
    """What each node's files are called."""
    present = {file.stem for file in files}
    stems = []
    for node in fabric.nodes:
        bridge, label = fabric.bridge(node), fabric.node_label(node)
        if bridge != label and {bridge, label} <= present:
            raise InputError(
                f"{files[0].parent} has rules for {label} under that name and as {bridge}: use one"
            )
        stems.append(label if label in present else bridge)
    return stems


def _refuse_misnamed(fabric: Fabric, folder: Path) -> None:
    """Skipping a file such as `s0.flows.txt` would verify or load other rules than were meant."""
    bridges = set(map(fabric.bridge, fabric.nodes))
    stems = bridges.union(map(fabric.node_label, fabric.nodes))
    for file in _visible_entries(folder):
        if file.is_dir() or (file.suffix in _SUFFIXES and file.stem in stems):
            continue
        original = _BACKUP_ENDING.sub("", file.name)
        if original != file.name and (folder / original).exists():
            continue
        if meant := _name_meant(file.name, bridges):
            raise InputError(
                f"{file} looks like rules, but would not be read: "
                f"name it {meant}, or move it out of the folder"
            )


def _name_meant(name: str, bridges: set[str]) -> str | None:
    """The proper name for a file whose name suggests a bridge's rules."""
    name_words = re.findall("[a-z]+[0-9]*", name.lower())
    bridge = next((word for word in name_words if word in bridges), None)
    kind = "groups" if "group" in name.lower() else "flows"
    if bridge is None:
        has_stray_suffix = re.search(r"\.(flows|groups)\b", name.lower())
        return f"<bridge>.{kind}" if has_stray_suffix and not name.endswith(_SUFFIXES) else None
    other_words = set(name_words) - {bridge, "txt"}
    if not other_words or other_words & _WORDS_FOR_RULES:
        return f"{bridge}.{kind}"
    return None


def _refuse_unknown_bridges(
    stems: list[str], fabric: Fabric, files: list[Path], remedy: str
) -> None:
    known = set(stems)
    for file in files:
        if file.stem not in known:
            raise InputError(f"{file} is for a bridge that {fabric.spec} does not have: {remedy}")
