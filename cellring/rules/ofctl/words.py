"""The small parts of `ovs-ofctl` syntax: lists, numbers and ports.

Every reader in this folder raises ValueError for text that Open vSwitch would refuse or misread.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cellring.rules.foreign_actions import (
    FIRST_RESERVED_PORT,
    LOCAL,
    NAMED_PORTS,
    widened_port,
)

INTERNAL_TABLE = 254
"""Open vSwitch keeps this table for itself."""
DEFAULT_TABLE = 255
"""It stands for table 0 in a flow, and for the current table in `resubmit`."""

_KEY = re.compile(r"[, ]*([^:=(, ]*)([:=(]?)")
_PUNCTUATION = re.compile(r"[(), ]")


class NotModelledError(Exception):
    """Valid for Open vSwitch, but beyond the verifier."""


class PortNames(NamedTuple):
    """The names by which one bridge's ports may be called: its own, and `<bridge>-eth<number>`."""

    bridge: str = ""
    numbers: frozenset[int] | None = None
    """The ports that it has, if they are known."""

    def number(self, name: str) -> int | None:
        if not self.bridge:
            return None
        if name == self.bridge:
            return LOCAL
        found = re.fullmatch(rf"{re.escape(self.bridge)}-eth([1-9][0-9]*)", name)
        if found and (self.numbers is None or int(found[1]) in self.numbers):
            return int(found[1])
        return None


NO_NAMES = PortNames()


def split(text: str) -> Iterator[tuple[str, str]]:
    """A list as (key, value) pairs, as Open vSwitch's `ofputil_parse_key_value` divides it.

    >>> list(split("a=1, b:2 c(3,4),d"))
    [('a', '1'), ('b', '2'), ('c', '3,4'), ('d', '')]
    """
    text = text.rstrip(", ")
    position = 0
    while position < len(text) and (found := _KEY.match(text, position)):
        key, opener = found.groups()
        start = found.end()
        if opener:
            end = _end_of_value(text, start, in_brackets=opener == "(")
            yield key, text[start:end]
            position = end + 1
        else:
            yield key, ""
            position = start


def _end_of_value(text: str, start: int, in_brackets: bool) -> int:
    closers = ")" if in_brackets else ", "
    depth = 0
    for found in _PUNCTUATION.finditer(text, start):
        mark = found[0]
        if depth == 0 and mark in closers:
            return found.start()
        if mark == "(":
            depth += 1
        elif mark == ")":
            depth -= 1
    return len(text)  # Open vSwitch, too, lets the end of the line close any bracket


def number(text: str, bits: int = 32) -> int:
    """A number as C reads it: `0x10` is hexadecimal and `010` is octal."""
    if re.fullmatch("0[0-7]+", text):
        return _fitted(int(text, 8), text, bits)
    if re.fullmatch("0[xX][0-9a-fA-F]+|0|[1-9][0-9]*", text):
        return _fitted(int(text, 0), text, bits)
    raise ValueError(f"{text!r} is not a number")


def decimal(text: str, bits: int = 32) -> int:
    """A number in a place where Open vSwitch reads decimal only, so that `010` is ten."""
    if not is_decimal(text.strip()):
        raise ValueError(f"{text!r} is not a decimal number")
    return _fitted(int(text), text, bits)


def is_decimal(text: str) -> bool:
    return text.isascii() and text.isdecimal()


def _fitted(value: int, text: str, bits: int) -> int:
    if value >> bits:
        raise ValueError(f"{text} does not fit in {bits} bits")
    return value


def port(text: str, names: PortNames = NO_NAMES) -> int:
    """A port given by number, by a reserved name or by its interface's name.

    >>> port('"s0-eth2"', PortNames("s0"))
    2
    """
    found = port_if_any(text, names)
    if found is None:
        raise ValueError(
            f"this bridge has no port {text!r}: use numbers, as `--no-names` dumps them"
        )
    return found


def port_if_any(text: str, names: PortNames) -> int | None:
    """Like `port`, but None if the text names no port."""
    found: int | None
    if is_decimal(text):
        found = widened_port(int(text))
        if found >= FIRST_RESERVED_PORT and found not in NAMED_PORTS.values():
            return None
    elif text.lower() in NAMED_PORTS:
        found = NAMED_PORTS[text.lower()]
    else:
        is_quoted = text.startswith('"') and text.endswith('"')
        found = names.number(text[1:-1] if is_quoted else text)
    return found
