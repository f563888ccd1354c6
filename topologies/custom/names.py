"""Names a graph's nodes so that no name in the user's graph can mean another node."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from cellring.topologies.model.plain_text import plain_text

# With five digits, an interface such as sh12345-eth4096 just fits the 15 bytes that Linux allows.
_NUMBERED = re.compile("[hswHSW][0-9]{1,5}")
_ADDED_NAME = re.compile(r".* \(([hsw][0-9]+)\)")


class Given(NamedTuple):
    """What the graph calls a node. Without a label of its own, that is its id twice."""

    id: str
    label: str


def tidy_name(text: str) -> str:
    """The text on one line, with each accented letter in its one composed form."""
    return unicodedata.normalize("NFC", plain_text(text))


class NodeNames:
    """A node that the graph calls `h1`, `s1` or `w1` keeps that name. Others get unused names.

    Args:
        given: Each server, and then each switch.
        servers: How many of them are servers.

    >>> names = NodeNames([Given("h1", "h1"), Given("s1", "s1"), Given("n2", "Oslo")], servers=3)
    >>> names.names, names.bridges, names.hosts
    (['h1', 's1', 'h2'], ['sh1', 's1', 's2'], ['h1', 'hs1', 'h2'])
    """

    def __init__(self, given: Sequence[Given], servers: int) -> None:
        self.notes: list[str] = []
        self._taken = {text.lower() for each in given for text in each}
        ids = _usable_ids(given)
        self.names = self._names(given, ids, servers)
        self.bridges = [*map(self._bridge, self.names[:servers]), *self.names[servers:]]
        self.hosts = [*map(self._host, self.names[:servers])]
        self.labels = self._unique_labels([each.label for each in given])
        self._note_lookalikes()

        self._ignoring_case: dict[str, int] = {}
        self._exact = dict(ids)
        for names in (self.hosts, self.bridges, self.names):
            self._ignoring_case |= {name.lower(): node for node, name in enumerate(names)}
            self._exact |= {name: node for node, name in enumerate(names)}
        self._by_label = {label: node for node, label in enumerate(self.labels)}

    def labelled(self, label: str) -> int | None:
        return self._by_label.get(tidy_name(label))

    def find(self, name: str) -> int | None:
        """The node with this label, name, bridge, host or id."""
        name = tidy_name(name)
        for known in (self._by_label, self._exact):
            if name in known:
                return known[name]
        return self._ignoring_case.get(name.lower())

    def _names(self, given: Sequence[Given], ids: dict[str, int], servers: int) -> list[str]:
        uses = Counter(each.label for each in given)
        spare_numbers = count(len(given))
        names = []
        for node, each in enumerate(given):
            if _NUMBERED.fullmatch(each.label) and uses[each.label] == 1:
                names.append(each.label)
            elif _NUMBERED.fullmatch(each.id) and each.id in ids and each.id not in uses:
                names.append(each.id)
            else:
                letters, number = ("hs", node) if node < servers else ("w", node - servers)
                while any(f"{letter}{number}" in self._taken for letter in letters):
                    number = next(spare_numbers)
                names.append(self._claim([f"{letters[0]}{number}"]))
        return names

    def _bridge(self, name: str) -> str:
        """As in Mininet, a name like `s1` is a bridge's and one like `h1` a host's."""
        if name[0] not in "hH":
            return name
        return self._claim([f"s{name[1:]}", f"s{name}"], otherwise="s")

    def _host(self, name: str) -> str:
        return name if name[0] in "hH" else self._claim([f"h{name}"], otherwise="h")

    def _claim(self, choices: Iterable[str], otherwise: str = "") -> str:
        """The first choice that is still free, or else the prefix with a free number."""
        free = [name for name in choices if name.lower() not in self._taken]
        numbered = (f"{otherwise}{number}" for number in count(len(self._taken)))
        name = free[0] if free else next(each for each in numbered if each not in self._taken)
        self._taken.add(name.lower())
        return name

    def _unique_labels(self, given: list[str]) -> list[str]:
        uses = Counter(given)
        labels, changed = [], []
        for name, label in zip(self.names, given, strict=True):
            added = _ADDED_NAME.fullmatch(label)
            if not label:
                label = name
            elif uses[label] > 1 or (added and added[1] != name):
                label = f"{label} ({name})"
                changed.append(label)
            labels.append(label)
        if changed:
            self.notes.append(
                f"added names to {len(changed)} ambiguous labels, as in {changed[0]!r}"
            )
        return labels

    def _note_lookalikes(self) -> None:
        first_seen: dict[str, str] = {}
        pairs = []
        for label in self.labels:
            first = first_seen.setdefault(_as_read_aloud(label), label)
            if first != label:
                pairs.append(f"{first!r} and {label!r}")
        if pairs:
            others = f", as are {len(pairs) - 1} more such pairs" if len(pairs) > 1 else ""
            self.notes.append(
                f"{pairs[0]} are two nodes{others}: spell them the same way if they are one"
            )


def _usable_ids(given: Sequence[Given]) -> dict[str, int]:
    """Each node by its id, unless some id is another node's label, as with ids from 0 and labels
    from 1. Then only the labels count."""
    ids = {each.id: node for node, each in enumerate(given)}
    if len(ids) < len(given):
        return {}
    for each in given:
        if each.label in ids and given[ids[each.label]].label != each.label:
            return {}
    return ids


def _as_read_aloud(label: str) -> str:
    """The label without case, and without invisible characters such as a zero-width space."""
    folded = unicodedata.normalize("NFKC", label).casefold()
    return "".join(letter for letter in folded if unicodedata.category(letter) != "Cf")
