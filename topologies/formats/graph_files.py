"""Reads a graph file. This is the package's one piece of input, since a SPEC may be a path."""

import re
from collections.abc import Callable

import networkx as nx

from cellring.errors import InputError
from cellring.text import read_text
from cellring.topologies.formats.adjacency_lists import parse_adjacency_list
from cellring.topologies.formats.dot import parse_dot
from cellring.topologies.formats.edge_lists import parse_edge_list
from cellring.topologies.formats.file_spec import FORMATS, FileSpec, formats_read
from cellring.topologies.formats.gml import parse_gml
from cellring.topologies.formats.graphml import parse_graphml
from cellring.topologies.formats.matrices import parse_matrix
from cellring.topologies.formats.mininet_net import is_net_output, parse_net_output
from cellring.topologies.formats.node_link import parse_node_link
from cellring.topologies.formats.reading import Reading

_READERS: dict[str, Callable[[str, FileSpec], Reading]] = {
    "edges": parse_edge_list,
    "adjacency": parse_adjacency_list,
    "matrix": parse_matrix,
    "graphml": parse_graphml,
    "gml": parse_gml,
    "dot": parse_dot,
    "json": parse_node_link,
    "mininet": parse_net_output,
}
_FORMAT_OF_SUFFIX = {
    ".graphml": "graphml",
    ".xml": "graphml",
    ".gml": "gml",
    ".dot": "dot",
    ".gv": "dot",
    ".json": "json",
    ".adjlist": "adjacency",
}
_FOREIGN_SUFFIXES = {
    *(".gexf", ".tgf", ".g6", ".s6", ".mn", ".py", ".yaml", ".yml", ".pickle", ".gpickle", ".npy"),
    *(".xls", ".xlsx", ".ods", ".gz", ".bz2", ".zip", ".pdf", ".png", ".svg"),
}
# How files begin that would otherwise be taken for odd edge lists.
_OPENINGS = {
    "GraphML or other XML": r"\A\s*<(\?xml|!|graphml|gexf)",
    "JSON": r"\A\s*(\{\s*\"|\[\s*[\[{])",
    "GML": r"^[ \t]*graph\s*\[",
    "DOT": r"^[ \t]*(strict )?(di)?graph\b[^\n{]*\n?\{(?!['}])",
    "Pajek": r"^\*(?i:vertices|network)\b",
    "DIMACS": r"^p (edge|col|sp|max|min) [0-9]+ [0-9]+$",
}
_OPENING_LENGTH = 2_000
_FORMATS_OF_OPTION = {
    "separator": ("edges", "adjacency", "matrix"),
    "skip": ("edges", "adjacency", "matrix"),
    "source": ("edges",),
    "target": ("edges",),
}
# The libraries' readers check little, so a malformed file can end in any of these.
_MALFORMED = (nx.NetworkXException, SyntaxError, LookupError, ValueError, TypeError, AttributeError)


def read_graph(file: FileSpec) -> Reading:
    """The graph in a file, whose format is given by its `format` option or else by its suffix.

    Args:
        file: The path, and the options that say how to read it.

    Raises:
        InputError: The file is missing, too large or malformed, or can be read in two ways.

    >>> from importlib.resources import files
    >>> example = files("cellring") / "examples" / "backbone.edges"
    >>> read_graph(FileSpec.parse(str(example))).graph.number_of_edges()
    12
    """
    suffix = file.path.suffix.lower()
    if suffix in _FOREIGN_SUFFIXES and "format" not in file.options:
        raise file.error(f"{suffix} files cannot be read; {formats_read()}")
    text = read_text(file.path)
    name = file.options.get("format") or _FORMAT_OF_SUFFIX.get(suffix) or _plain_format(text, file)
    for option, formats in _FORMATS_OF_OPTION.items():
        if option in file.options and name not in formats:
            raise file.error(f"{option}= does not apply to {FORMATS[name]}")
    try:
        return _READERS[name](text, file)
    except InputError:
        raise
    except RecursionError:
        raise file.error("its parts are nested too deeply to be a graph") from None
    except _MALFORMED as error:
        raise InputError(f"{file.path} is not valid {name}: {error!s:.200}") from None


def _plain_format(text: str, file: FileSpec) -> str:
    """The format of a file whose suffix says nothing."""
    if is_net_output(text):
        return "mininet"
    opening = text[:_OPENING_LENGTH]
    if "\0" in opening:
        raise file.error(f"this is not UTF-8 text; {formats_read()}")
    for title, pattern in _OPENINGS.items():
        if re.search(pattern, opening, re.MULTILINE):
            raise file.error(f"this begins like {title}, and not an edge list; {formats_read()}")
    return "edges"
