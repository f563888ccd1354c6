"""Sets of the headers that a sender may choose, as binary decision diagrams."""

from collections.abc import Iterator
from functools import cache
from typing import Any, TypeAlias

from cellring.rules.fields import FIELDS, ICMP, SCTP, TCP, UDP, header_with, mask_of

HeaderSet: TypeAlias = Any
"""A function of the `dd` library, with the operators `&`, `|` and `~`."""

USUAL_VALUES = {
    "nw_proto": UDP, "nw_frag": 0, "nw_tos": 0, "tp_src": 40_000, "tp_dst": 9, "tcp_flags": 0,
}  # fmt: skip
"""The fields that a sender may fill as it likes, each with the value to use if no rule cares."""
PING_VALUES = {"tp_src": 8, "tp_dst": 0}
FREE_BITS = mask_of(*USUAL_VALUES)

PROTOCOL_NAMES = {TCP: "tcp", UDP: "udp", ICMP: "icmp", SCTP: "sctp"}
FRAGMENT_NAMES = {0: "no", 1: "first", 3: "later"}
_ICMP_FIELDS = {"tp_src": "icmp_type", "tp_dst": "icmp_code"}
_MOST_SPELT_OUT = 8  # values of one field that each get a line of their own
_CUDD_MEMORY = 1 << 28  # bytes; a hint, by which it sizes its tables


class HeaderSets:
    """Makes sets of IPv4 headers, picks examples from them, and puts them into words.

    Args:
        fragments: Whether there are fragments among the headers.

    >>> sets = HeaderSets()
    >>> tcp = sets.where("nw_proto", 6)
    >>> sets.describe(tcp & ~sets.where("tp_dst", 22))
    ['tcp,tp_dst=0-21', 'tcp,tp_dst=23-65535']
    """

    def __init__(self, fragments: bool = False) -> None:
        self._bdd = _manager()
        self._fragments = fragments
        self._variables = {name: _variables_of(name) for name in USUAL_VALUES}
        self._bdd.declare(*(each for names in self._variables.values() for each in names))
        self.nothing: HeaderSet = self._bdd.false
        self.matching = cache(self._matching)
        self.example, self.describe = cache(self._example), cache(self._describe)
        self._patterns = cache(self._patterns_from)
        self.everything: HeaderSet = self.where("nw_frag", 0)
        if fragments:  # Open vSwitch reads the ports of any fragment as zero
            later = self.where("nw_frag", 3) & self.where("tcp_flags", 0)
            no_ports = self.where("tp_src", 0) & self.where("tp_dst", 0)
            self.everything |= (self.where("nw_frag", 1) | later) & no_ports

    def where(self, name: str, value: int) -> HeaderSet:
        return self.matching(FIELDS[name].holding(value), FIELDS[name].mask)

    def _matching(self, value: int, mask: int) -> HeaderSet:
        """The headers that have `value` in those of the free bits that are under `mask`."""
        bits = {}
        for name, variables in self._variables.items():
            field_value, field_mask = FIELDS[name].read(value), FIELDS[name].read(mask)
            for position, variable in enumerate(reversed(variables)):
                if field_mask >> position & 1:
                    bits[variable] = bool(field_value >> position & 1)
        return self._bdd.cube(bits)

    def _example(self, headers: HeaderSet) -> int:
        """A header from a set that is not empty, with the usual values wherever it allows them."""
        chosen: dict[str, int] = {}
        for name, usual in USUAL_VALUES.items():
            liked = [usual, *PROTOCOL_NAMES] if name == "nw_proto" else [usual]
            if chosen.get("nw_proto") == ICMP and name in PING_VALUES:
                liked = [PING_VALUES[name]]
            possible = (each for each in liked if headers & self.where(name, each) != self.nothing)
            value = next(possible, None)
            chosen[name] = self._least(headers, name) if value is None else value
            headers &= self.where(name, chosen[name])
        return header_with(**chosen)

    def _describe(self, headers: HeaderSet) -> list[str]:
        """Matches that between them make up the set. A field may have ranges, joined by `|`."""
        lines: list[str] = []
        for protocols, rest in self._split(headers, "nw_proto"):
            for number, name in PROTOCOL_NAMES.items():
                if protocols != self._bdd.true and protocols >= self.where("nw_proto", number):
                    lines += self._described(name, rest, list(USUAL_VALUES)[1:])
            for values in self._other_protocols(protocols):
                lines += self._described(values, rest, list(USUAL_VALUES)[1:])
        return lines

    def _other_protocols(self, protocols: HeaderSet) -> list[str]:
        if protocols == self._bdd.true:
            return ["ip"]
        for number in PROTOCOL_NAMES:
            protocols &= ~self.where("nw_proto", number)
        ranges = self._ranges(protocols, "nw_proto")
        return [f"ip,nw_proto={'|'.join(ranges)}"] if ranges else []

    def _described(self, so_far: str, headers: HeaderSet, names: list[str]) -> Iterator[str]:
        if not names:
            yield so_far
            return
        name = names[0]
        shown = _ICMP_FIELDS.get(name, name) if so_far.startswith("icmp") else name
        for values, rest in self._split(headers, name):
            if values == self._bdd.true or (name == "nw_frag" and not self._fragments):
                yield from self._described(so_far, rest, names[1:])
                continue
            choices = self._ranges(values, name, FIELDS[shown].width)
            if len(choices) > _MOST_SPELT_OUT:
                choices = ["|".join(choices)]
            for choice in choices:
                yield from self._described(f"{so_far},{shown}={choice}", rest, names[1:])

    def _split(self, headers: HeaderSet, name: str) -> Iterator[tuple[HeaderSet, HeaderSet]]:
        """The sets of a field's values that allow the same of the later fields, each with that."""
        own = self._variables[name]
        others = [each for names in self._variables.values() if names is not own for each in names]
        while headers != self.nothing:
            rest = self._bdd.exist(own, headers & self.where(name, self._least(headers, name)))
            values = self._bdd.forall(others, headers.equiv(rest))
            yield values, rest
            headers &= ~values

    def _least(self, headers: HeaderSet, name: str) -> int:
        value = 0
        for variable in self._variables[name]:
            if_clear = headers & ~self._bdd.var(variable)
            must_be_set = if_clear == self.nothing
            value = 2 * value + must_be_set
            if not must_be_set:
                headers = if_clear
        return value

    def _ranges(self, values: HeaderSet, name: str, width: int | None = None) -> list[str]:
        """Values like `22` and `0-21`, or like `0x2/0x12` where the bits that matter have gaps."""
        all_bits = (1 << (width or FIELDS[name].width)) - 1
        if name == "nw_frag":
            kinds = FRAGMENT_NAMES.items()
            return [text for value, text in kinds if values >= self.where(name, value)]
        ranges: list[list[int]] = []
        masked = []
        for value, mask in self._patterns(values, name, 0):
            free = all_bits & ~mask
            if free & (free + 1):
                masked.append(f"{value:#x}/{mask:#x}")
            elif ranges and ranges[-1][1] + 1 == value:
                ranges[-1][1] = value | free
            else:
                ranges.append([value, value | free])
        return [f"{low}-{high}" if high > low else f"{low}" for low, high in ranges] + masked

    def _patterns_from(self, values: HeaderSet, name: str, depth: int) -> list[tuple[int, int]]:
        """The values as (value, mask) pairs in rising order, from the field's `depth`th bit on."""
        if values == self.nothing:
            return []
        if values == self._bdd.true:
            return [(0, 0)]
        variables = self._variables[name]
        bit = 1 << (len(variables) - 1 - depth)
        if_clear, if_set = (self._bdd.let({variables[depth]: on}, values) for on in (False, True))
        clear = self._patterns(if_clear, name, depth + 1)
        if if_clear == if_set:
            return clear
        with_bit = [(value | bit, mask) for value, mask in self._patterns(if_set, name, depth + 1)]
        return [(value, mask | bit) for value, mask in clear + with_bit]


def _variables_of(name: str) -> list[str]:
    return [f"{name}_{bit}" for bit in reversed(range(FIELDS[name].width))]


@cache
def _manager() -> Any:
    """There is one for the process, since it must outlive every set that it has made.

    `dd` is loaded only for rules that need it. Most of its wheels hold CUDD, which is far quicker.
    """
    try:
        from dd.cudd import BDD

        manager = BDD(memory_estimate=_CUDD_MEMORY)
    except ImportError:
        from dd.autoref import BDD

        manager = BDD()
    manager.configure(reordering=False)
    return manager
