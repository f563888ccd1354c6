"""GML, as the Topology Zoo and most graph tools write it."""

import re

import networkx as nx

from cellring.topologies.formats.file_spec import FileSpec
from cellring.topologies.formats.reading import Reading, require_few_enough_nodes

_STRING_OR_COMMENT = re.compile(r'"[^"]*"|#.*')


def parse_gml(text: str, file: FileSpec) -> Reading:
    """The graph, with each node under its `id`."""
    require_few_enough_nodes(len(re.findall(r"node\s*\[", text)), text, file)
    text = _STRING_OR_COMMENT.sub(_for_networkx, text)
    if text.count('"') % 2:
        raise file.error("a string has no closing quote")
    # Published maps repeat edges and labels without declaring that they do.
    text = re.sub(r"(?m)^[ \t]*multigraph[ \t]+[01][ \t]*$", "", text)
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    return Reading(nx.parse_gml(text, label=None))


def _for_networkx(found: re.Match[str]) -> str:
    """NetworkX misreads strings of several lines, and comments that have a quote in them."""
    if found[0].startswith("#"):
        return ""
    line_ends = "\n" * found[0].count("\n")  # so that errors further on have the right line
    return " ".join(found[0].splitlines()) + line_ends
