"""Reads a graph file. This is the package's one piece of I/O, since a SPEC may be a path."""

import re
from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx as nx

from cellring.errors import InputError
from cellring.text import read_text
from cellring.topologies.formats.edge_lists import parse_edge_list


def read_graph(path: Path) -> nx.Graph:
    """GraphML or GML if the file's name says so, and otherwise an edge list."""
    text, suffix = read_text(path), path.suffix.lower()
    if suffix not in (".graphml", ".xml", ".gml"):
        return parse_edge_list(text, path)
    try:
        return _parse_gml(text) if suffix == ".gml" else nx.parse_graphml(text.lstrip())
    except (nx.NetworkXException, ParseError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not valid {path.suffix[1:]}: {error}") from None


def _parse_gml(text: str) -> nx.Graph:
    # Published maps repeat edges and labels without declaring that they do.
    text = re.sub(r"(?m)^\s*multigraph\s+[01]\s*$", "", text)
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    return nx.parse_gml(text, label=None)
