"""Graph files as fabrics. This is the package's one piece of I/O, since a SPEC may be a path."""

import csv
import re
from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx as nx

from cellring.errors import InputError
from cellring.text import read_text
from cellring.topologies.custom import CustomFabric
from cellring.topologies.formats.export import to_networkx
from cellring.topologies.model.fabric import Fabric
from cellring.topologies.spec import parse_family

_NUMBER = re.compile(r"[-+.\deE]+")
_END_COLUMNS = (r"source|src|from|node ?_?[1a]", r"target|dst|dest|destination|to|node ?_?[2b]")


def read_fabric(path: Path) -> Fabric:
    """GraphML, GML, or else an edge list."""
    read = {".graphml": _graphml, ".xml": _graphml, ".gml": _gml}.get(path.suffix.lower(), _edges)
    try:
        graph = read(path)
    except InputError:
        raise
    except (nx.NetworkXException, ParseError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not valid {path.suffix[1:]}: {error}") from None
    return _exported_family(graph) or CustomFabric(graph, str(path.absolute()))


def _exported_family(graph: nx.Graph) -> Fabric | None:
    """A file from `cellring export` is its family again, unless the cabling was edited."""
    with suppress(InputError):
        family = parse_family(str(graph.graph.get("name", "")))
        if (len(family.nodes), family.cable_count) == (len(graph), graph.number_of_edges()):
            ours = to_networkx(family)
            kinds = dict(ours.nodes(data="kind")) == dict(graph.nodes(data="kind"))
            if kinds and all(graph.has_edge(*edge) for edge in ours.edges):
                return family
    return None


def _graphml(path: Path) -> nx.Graph:
    return nx.parse_graphml(read_text(path).lstrip())


def _gml(path: Path) -> nx.Graph:
    # Published maps repeat edges and labels without declaring that they do.
    text = re.sub(r"(?m)^\s*multigraph\s+[01]\s*$", "", read_text(path))
    return nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None)


def _edges(path: Path) -> nx.Graph:
    """A cable a line. Further columns are ignored, and names like `w0` are switches."""
    lines = [
        (number, line.strip())
        for number, line in enumerate(read_text(path).splitlines(), 1)
        if line.strip(" \t,;") and not line.lstrip().startswith(("#", "%"))
    ]
    unquoted = [re.sub('"[^"]*"|{.*', "", line) for _, line in lines]
    separator = next((mark for mark in "\t;," if all(mark in line for line in unquoted)), " ")
    graph, columns = nx.MultiGraph(), [0, 1]
    for number, line in lines:
        plain = (
            line if separator != " " else re.sub(r"\s#.*|{.*", "", line.replace("\t", " ")).strip()
        )
        cells = [
            cell.strip()
            for cell in next(csv.reader([plain], delimiter=separator, skipinitialspace=True))
        ]
        if number == lines[0][0] and (named := _named_columns(cells)):
            columns = named
            continue
        ends = [cells[column] for column in columns if column < len(cells) and cells[column]]
        others = (cell for column, cell in enumerate(cells) if column not in columns)
        if len(ends) < 2 or (separator == " " and not all(map(_NUMBER.fullmatch, others))):
            raise InputError(
                f"{path}:{number}: expected the two ends of a cable; separate them the same way on "
                "every line, and quote names that have spaces"
            )
        graph.add_edge(*ends)
    switches = {node: "switch" for node in graph if re.fullmatch("w[0-9]+", node)}
    nx.set_node_attributes(graph, switches, "kind")
    return graph


def _named_columns(header: list[str]) -> list[int] | None:
    """Where the two ends are, if this is a header that names them."""
    found = [
        next((at for at, cell in enumerate(header) if re.fullmatch(names, cell.lower())), -1)
        for names in _END_COLUMNS
    ]
    return found if min(found) >= 0 else None
