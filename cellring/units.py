"""Quantities as people type them."""

import re

from cellring.errors import InputError

_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0}
_MEGABITS = {
    f"{prefix}{unit}": scale
    for prefix, scale in {"k": 1e-3, "m": 1.0, "g": 1e3}.items()
    for unit in ("bit", "bit/s", "bps", "b/s")
}
_BYTES = {"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 2**10, "mib": 2**20, "gib": 2**30}


def seconds(text: str) -> float:
    """A time such as `50ms` or `2.5s`, in seconds."""
    return _quantity(text, _SECONDS, "a time", "50ms, 2.5s or 1min")


def megabits(text: str) -> float:
    """A rate such as `100Mbit` or `1Gb/s`, in Mbit/s."""
    if re.search("B(ps|/s)", text):
        raise InputError(f"{text!r} may mean bytes: give it in bits, like 100Mbit")
    return _quantity(text, _MEGABITS, "a bit rate", "100Mbit or 1Gbit")


def byte_count(text: str) -> int:
    """A size such as `1500`, `64kB` or `1MiB`, in bytes.

    >>> byte_count("1.5MB"), byte_count("64KiB"), byte_count("1_000")
    (1500000, 65536, 1000)
    """
    if re.fullmatch("[0-9][0-9_]{0,17}", text.strip()):
        return int(text.replace("_", ""))
    if re.search("[kKMG]i?b", text):
        raise InputError(f"{text!r} may mean bits: give it in bytes, like 10MB")
    return round(_quantity(text, _BYTES, "a size", "64kB, 10MB or 1MiB"))


def percent(text: str) -> float:
    """A share such as `0.5%`, as its number of percent."""
    return _quantity(text, {"%": 1.0}, "a percentage", "5% or 0.1%")


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number") from None


def count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text.strip()):
        raise InputError(f"{text!r} is not a whole number")
    return int(text)


def port(text: str) -> int:
    if not (re.fullmatch("[0-9]{1,5}", text.strip()) and 0 < int(text) < 65_536):
        raise InputError(f"{text!r} is not a port: give a number from 1 to 65535")
    return int(text)


def address(text: str) -> tuple[str, int]:
    """`HOST:PORT`. With no host, it is the loopback address.

    >>> address("[::1]:6653"), address(":6633")
    (('::1', 6653), ('127.0.0.1', 6633))
    """
    parts = re.fullmatch(r"(?:(?:tcp:)?\[?([^\[\]]*?)\]?:)?([0-9]+)", text.strip())
    if not parts:
        raise InputError(f"{text!r} is not an address: write it like 127.0.0.1:6653")
    return parts[1] or "127.0.0.1", port(parts[2])


def _quantity(text: str, units: dict[str, float], what: str, examples: str) -> float:
    """A bare number is ambiguous, unless it is 0."""
    parts = re.fullmatch(r"([0-9]{0,12}\.?[0-9]{1,12})\s*([a-z/%]*)", text.strip().lower())
    if parts:
        number, unit = float(parts[1]), parts[2]
        if unit in units:
            return number * units[unit]
        if number == 0 and not unit:
            return 0.0
    raise InputError(f"{text!r} is not {what}: write it with a unit, like {examples}")
