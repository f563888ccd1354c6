"""What Mininet's `net` command prints: each node, and where each of its interfaces leads."""

import re

import networkx as nx

from cellring.topologies.formats.file_spec import FileSpec
from cellring.topologies.formats.reading import Reading
from cellring.topologies.formats.rows import lines_of

_LINE_WITH_A_LINK = re.compile(r"^[ \t]*(\S+) +(lo: +)?\1-eth[0-9]+:\S+-eth[0-9]+", re.MULTILINE)
# When commands are piped in, they are not echoed, and their output follows the prompt.
_PROMPT = re.compile(r"^\s*mininet>(?:[^:]*$)?")
_OPENING_LENGTH = 20_000


def is_net_output(text: str) -> bool:
    """Whether a line near the top is like `h1 h1-eth0:s1-eth1`, as no edge list's is."""
    return _LINE_WITH_A_LINK.search(text[:_OPENING_LENGTH]) is not None


def parse_net_output(text: str, file: FileSpec) -> Reading:
    """The graph. Mininet lists `lo` for switches alone, and no interface for a controller."""
    graph = nx.MultiGraph()
    owners: dict[str, str] = {}
    links: dict[frozenset[str], int] = {}
    controllers = []
    for number, line in enumerate(lines_of(text, file), 1):
        line = _PROMPT.sub("", line).strip()
        if not line or line.startswith(("#", "***")):
            continue
        node, *interfaces = line.split()
        if not interfaces:
            controllers.append(node)
            continue
        graph.add_node(node, kind="switch" if "lo:" in interfaces else "server")
        for interface in interfaces:
            near, colon, far = interface.partition(":")
            if not colon:
                raise file.error("expected a node and its links, like h1 h1-eth0:s1-eth1", number)
            if far:
                owners[near] = node
                links.setdefault(frozenset((near, far)), number)

    for ends, number in links.items():
        for interface in ends:
            if interface not in owners:
                raise file.error(f"no line has {interface}: is the output cut short?", number)
        graph.add_edge(owners[min(ends)], owners[max(ends)])
    notes = ["numbered the ports afresh: `cellring export` lists each cable's interfaces"]
    if controllers:
        notes.append(f"left out what has no interface, as controllers do: {controllers}")
    return Reading(graph, notes)
