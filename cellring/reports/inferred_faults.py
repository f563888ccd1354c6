"""Works out the faults from the events' titles, for a result that does not hold them."""

import re
from collections.abc import Iterator
from copy import deepcopy
from fnmatch import fnmatchcase

from cellring.pictures.layout import Layout
from cellring.reports.names import Names, parts_of_event
from cellring.reports.result import Faults


def only_failed(names: list[str]) -> Faults:
    return Faults(failed=names, silent=[], one_way=[], degraded={}, controller_is_stopped=False)


class FaultReader:
    def __init__(self, layout: Layout) -> None:
        self._names = Names(layout)
        self._servers = [name for name, node in layout["nodes"].items() if node["label"]]
        self._cables = {frozenset(name.split("-")): name for name in layout["cables"]}

    def after(self, title: str, before: Faults, at_start: Faults) -> Faults:
        action, targets, how = parts_of_event(title)
        words = self._names.by_name(targets).split()
        if "all" in words:
            return at_start
        faults = deepcopy(before)
        if "controller" in words:
            faults["controller_is_stopped"] = action == "fail"
        for site in (site for word in words for site in self._sites(word)):
            if action == "restore":
                _restore(site, faults)
            elif action == "degrade":
                faults["degraded"][site] = how.strip(" ()")
            elif ">" in site:
                faults["one_way"].append(site)
            else:
                faults["silent" if how else "failed"].append(site)
        return faults

    def _sites(self, word: str) -> Iterator[str]:
        labels = self._names.labels
        if word in labels:
            yield word
        elif cable := self._cables.get(frozenset(re.split("[->]", word))):
            yield word if ">" in word else cable
        elif "*" in word:
            is_subcube = word != "*" and set(word) <= set("01*")
            pattern = word.replace("*", "?") if is_subcube else word
            yield from (name for name in self._servers if fnmatchcase(labels[name], pattern))


def _restore(site: str, faults: Faults) -> None:
    """Restoring a cable mends both of its directions."""
    mended = {site, site.replace("-", ">"), ">".join(reversed(site.split("-")))}
    for kind in ("failed", "silent", "one_way"):
        faults[kind] = [name for name in faults[kind] if name not in mended]
    for name in mended:
        faults["degraded"].pop(name, None)
