"""One line of an `add-groups` file, or of a dump of groups.

The source is Open vSwitch's lib/ofp-group.c.
"""

from contextlib import suppress

from cellring.rules.foreign_actions import CONTROLLER, FIRST_RESERVED_PORT, Unmodelled
from cellring.rules.ofctl import words
from cellring.rules.ofctl.action_context import Place
from cellring.rules.ofctl.parse_actions import parse_actions
from cellring.rules.ofctl.parse_fields import field_name
from cellring.rules.ofctl.prerequisites import Guarantees
from cellring.rules.ofctl.words import NotModelledError, PortNames
from cellring.rules.values import Bucket, Group, GroupKind

_KINDS: dict[str, GroupKind] = {
    "all": "all",
    "select": "select",
    "indirect": "indirect",
    "ff": "ff",
    "fast_failover": "ff",
}
_GROUP_OPTIONS = ("group_id", "type", "selection_method", "selection_method_param", "fields")
_BUCKET_OPTIONS = ("bucket_id", "weight", "watch_port", "watch_group")
_MAX_ID = 0xFFFF_FF00
_LONGEST_METHOD_NAME = 15


def parse_group(line: str, names: PortNames) -> tuple[int, Group]:
    """Read a group's number and its buckets.

    >>> parse_group("group_id=1,type=ff,bucket=watch_port:2,output:2", PortNames())[1].kind
    'ff'
    """
    head, *bucket_texts = line.split("bucket=")
    options = dict(words.split(head))
    for key in options:
        if key not in _GROUP_OPTIONS:
            raise ValueError(f"unknown group option {key!r}")
    if "group_id" not in options or options.get("type") not in _KINDS:
        raise ValueError("a group needs group_id= and type=all, select, indirect or ff")
    _check_selection_method(options)
    kind = _KINDS[options["type"]]
    if kind == "indirect" and len(bucket_texts) != 1:
        raise ValueError("an indirect group needs exactly one bucket")
    if not bucket_texts and options.keys() != {"group_id", "type"}:
        raise ValueError("a group with no buckets cannot have a selection_method")
    buckets = tuple(_bucket(text, kind, names) for text in bucket_texts)
    return _identifier(options["group_id"]), Group(kind, buckets)


def _check_selection_method(options: dict[str, str]) -> None:
    """The method itself does not matter, since every bucket of a select group must be right."""
    method = options.get("selection_method", "")
    if len(method) > _LONGEST_METHOD_NAME:
        raise ValueError(f"unknown selection_method {method!r}")
    if "fields" in options and method != "hash":
        raise ValueError("fields needs selection_method=hash")
    if words.number(options.get("selection_method_param", "0"), 64) and not method:
        raise ValueError("selection_method_param needs a selection_method")
    for key, _ in words.split(options.get("fields", "")):
        with suppress(NotModelledError):  # any real field may be hashed
            field_name(key)


def _bucket(text: str, kind: GroupKind, names: PortNames) -> Bucket:
    options, actions = {}, []
    for key, value in words.split(text):
        if key.lower() in _BUCKET_OPTIONS:
            options[key.lower()] = value
        elif key.lower() in ("action", "actions"):
            actions.append(value)
        else:
            actions.append(f"{key}({value})")
    if not actions:
        raise ValueError("a bucket needs actions, even if only drop")
    if "bucket_id" in options:
        _identifier(options["bucket_id"])
    weight = words.number(options["weight"], 16) if "weight" in options else None
    if weight and kind != "select":
        raise ValueError("only the buckets of a select group can have a weight")

    port = _watched_port(options.get("watch_port", "any"), names)
    group = _identifier(options["watch_group"]) if "watch_group" in options else None
    watches = port is not None or group is not None
    if kind == "ff" and not watches:
        raise ValueError("a failover bucket needs watch_port or watch_group")
    if kind in ("all", "indirect") and watches:
        raise ValueError(f"a bucket of an {kind} group cannot watch a port or a group")
    # A bucket has no match, so Open vSwitch checks no prerequisites in it.
    parsed = parse_actions(",".join(actions), Place.BUCKET, Guarantees(), names)
    if port == CONTROLLER:
        return Bucket((Unmodelled("a bucket that watches the controller"),))
    if weight == 0 and kind == "select":
        return Bucket((Unmodelled("a select bucket of weight 0"),), port, group)
    return Bucket(parsed.actions, port, group)


def _watched_port(text: str, names: PortNames) -> int | None:
    if text.lower() in ("any", "none", "65535", "4294967295"):
        return None
    port = words.port(text, names)
    if port >= FIRST_RESERVED_PORT and port != CONTROLLER:
        raise ValueError(f"a bucket cannot watch the port {text}")
    return port


def _identifier(text: str) -> int:
    number = words.number(text)
    if number > _MAX_ID:
        raise ValueError(f"{text} is a reserved number: the highest allowed is {_MAX_ID:#x}")
    return number
