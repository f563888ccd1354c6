"""A folder of `<bridge>.flows` and `<bridge>.groups` files."""

from collections.abc import Iterable
from pathlib import Path

from cellring.errors import InputError
from cellring.rules.ofctl import render
from cellring.rules.values import Rules
from cellring.text import read_text
from cellring.topologies import Fabric

_KINDS = (".flows", ".groups")


def read_rule_files(fabric: Fabric, folder: Path) -> list[tuple[str, str]]:
    """Each node's flows and groups as text; empty where it has no file."""
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    files = _rule_files(folder)
    if not any(file.suffix == ".flows" for file in files):
        raise InputError(f"{folder} has no rules: name the files s0.flows, s0.groups and so on")
    _refuse_strangers(fabric, files, "is it for another topology?")
    texts = {file.name: read_text(file) for file in files}
    bridges = map(fabric.bridge, fabric.nodes)
    return [(texts.get(f"{name}.flows", ""), texts.get(f"{name}.groups", "")) for name in bridges]


def write_rule_files(
    fabric: Fabric, all_rules: Iterable[Rules], folder: Path, overwrite: bool
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if earlier := _rule_files(folder):
        if not overwrite:
            raise InputError(f"{folder} already has rules: choose another folder, or --overwrite")
        _refuse_strangers(fabric, earlier, "remove it, or choose another folder")
    for node, rules in enumerate(all_rules):
        (folder / f"{fabric.bridge(node)}.flows").write_text(render.flows_file(rules))
        (folder / f"{fabric.bridge(node)}.groups").write_text(render.groups_file(rules))


def _rule_files(folder: Path) -> list[Path]:
    return sorted(f for f in folder.iterdir() if f.suffix in _KINDS and not f.name.startswith("."))


def _refuse_strangers(fabric: Fabric, files: list[Path], remedy: str) -> None:
    bridges = set(map(fabric.bridge, fabric.nodes))
    for file in files:
        if file.stem not in bridges:
            raise InputError(f"{file} is for a bridge that {fabric.spec} does not have: {remedy}")
