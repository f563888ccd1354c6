"""Reads an intent from a YAML file, or from a list of the same shape."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, get_args

from cellring.document import Document
from cellring.errors import InputError, listed, unknown
from cellring.rules.ofctl.words import is_decimal
from cellring.topologies import Fabric
from cellring.verifier.intent import NO_LIMITS, Entry, PathLimits, Verb, Waypoint
from cellring.verifier.packet_text import read_pattern

GivenIntent: TypeAlias = str | Path | Sequence[Mapping[str, Any]] | None
"""The path of a file, or entries such as `{"deny": {"from": "h0", "match": "udp"}}`."""

MAX_ENTRIES = 10_000

_KEYS = ("from", "to", "match", "via", "avoid", "max_hops")
_EXAMPLE = "- deny: {from: h0, to: h3, match: tcp}"


def read_intent(fabric: Fabric, given: GivenIntent) -> list[Entry]:
    """The entries, with their names looked up in the fabric.

    Raises:
        InputError: The file or an entry cannot be read. The message gives its place.

    >>> from cellring.topologies import parse_spec
    >>> read_intent(parse_spec("hypercube,2"), [{"deny": {"to": "1*"}}])[0].targets
    frozenset({2, 3})
    """
    if given is None:
        return []
    document = Document(Path(given)) if isinstance(given, str | Path) else None
    items = document.content if document else given
    name = str(given) if document else "the intent"
    if not isinstance(items, list | tuple):
        raise InputError(f"{name} must be a list of entries, each like `{_EXAMPLE}`")
    if len(items) > MAX_ENTRIES:
        raise InputError(f"{name} has {len(items):,} entries, and the limit is {MAX_ENTRIES:,}")
    entries = []
    for index, item in enumerate(items):
        place = f"{name}:{document.line_of(index)}" if document else f"intent[{index}]"
        try:
            entries.append(_entry(fabric, place, item))
        except InputError as problem:
            raise InputError(f"{place}: {problem}") from None
    return entries


def _entry(fabric: Fabric, place: str, item: object) -> Entry:
    if not isinstance(item, Mapping) or len(item) != 1:
        raise InputError(
            f"an entry is one of allow, deny and ignore, with its keys inside it: `{_EXAMPLE}`"
        )
    ((verb, keys),) = item.items()
    if verb not in get_args(Verb):
        raise unknown("kind of entry", str(verb), get_args(Verb))
    if not isinstance(keys, Mapping):
        raise InputError(f"`{verb}` needs keys: write `{verb}: {{}}` for every packet")
    for key, value in keys.items():
        if key not in _KEYS:
            raise unknown("key", str(key), _KEYS)
        if value is None or value == []:
            raise InputError(f"`{key}` has no value: give one, or leave it out")
    match = keys.get("match", "")
    if not isinstance(match, str):
        raise InputError('`match` is one text, such as "tcp,tp_dst=22"')
    limits = PathLimits(
        via=tuple(Waypoint(name, _nodes(fabric, [name])) for name in _names(keys, "via")),
        avoid=_nodes(fabric, _names(keys, "avoid")),
        max_hops=_max_hops(keys.get("max_hops")),
    )
    if verb != "allow" and limits != NO_LIMITS:
        raise InputError(f"via, avoid and max_hops are for `allow`, not for `{verb}`")
    sources, targets = (_servers(fabric, _names(keys, key)) for key in ("from", "to"))
    return Entry(place, verb, sources, targets, *read_pattern(match), limits)


def _names(keys: Mapping[str, Any], key: str) -> list[str]:
    value = keys.get(key, [])
    if not isinstance(value, str | list | tuple | set | frozenset):
        raise InputError(f"`{key}` takes a name, a pattern or a list of them")
    return listed(value)


def _servers(fabric: Fabric, names: list[str]) -> frozenset[int] | None:
    if not names:
        return None
    return frozenset(server for name in names for server in fabric.servers_like(name))


def _nodes(fabric: Fabric, names: list[str]) -> frozenset[int]:
    nodes = set()
    for name in names:
        for component in fabric.components(name):
            if not isinstance(component, int):
                raise InputError(f"{name} is a cable: via and avoid take servers and switches")
            nodes.add(component)
    return frozenset(nodes)


def _max_hops(given: object) -> int | None:
    if given is None:
        return None
    text = str(given)
    if not is_decimal(text) or len(text) > 6 or int(text) < 1:
        raise InputError(f"max_hops is a whole number from 1 to 999,999, not {text!r}")
    return int(text)
