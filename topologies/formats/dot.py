"""Graphviz's DOT. pydot parses it, but leaves defaults, subgraphs and quoting to its caller."""

import html
import re
from collections.abc import Mapping
from itertools import accumulate, product
from typing import Any

import networkx as nx

from cellring.topologies.formats.file_spec import FileSpec
from cellring.topologies.formats.reading import Reading

# pydot is slow, and takes twice as long for each level of braces.
MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 6
MAX_EDGES = 100_000  # `{a b c} -- {x y z}` makes many from little text

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_QUOTED_OR_COMMENT = re.compile(rf"{_QUOTED}|/\*.*?\*/|(?://|#)[^\n]*", re.DOTALL)
_NAME_BEFORE_PORT = re.compile(rf"{_QUOTED}|<.*>|[^:]*", re.DOTALL)
_ESCAPES = {"\n": "", '"': '"', "\\": "\\", "n": " ", "l": " ", "r": " "}

# In DOT a heavier edge is drawn shorter, so its `weight` may mean the opposite of ours.
_LAYOUT_WEIGHT, _ROUTING_WEIGHT = "dot_weight", "routing_weight"

Attributes = dict[str, str]
Statement = Mapping[str, Any]
"""A graph, subgraph, node or edge, as pydot holds it."""


def parse_dot(text: str, file: FileSpec) -> Reading:
    """The graph, with the nodes and edges of its subgraphs."""
    from pydot.dot_parser import graphparser  # building the grammar is slow
    from pyparsing import ParseBaseException

    _require_small(text, file)
    try:
        # pydot's own functions print their errors, and ignore whatever follows a graph.
        graphs = graphparser.parse_string(text, parse_all=True)
    except ParseBaseException as error:
        problem = f"this is not valid DOT, at {error.line[error.column - 1 :][:30]!r}"
        advice = "quote names that have more than letters and digits, and close every bracket"
        raise file.error(f"{problem}: {advice}", error.lineno) from None
    if len(graphs) != 1:
        raise file.error(f"it holds {len(graphs)} graphs, and a fabric is made from one")
    top = graphs[0].obj_dict
    builder = _Builder(nx.MultiDiGraph() if top["type"] == "digraph" else nx.MultiGraph(), file)
    builder.add_body(top, {"node": {}, "edge": {}})
    builder.graph.name = _unquoted(top["name"])
    for _, _, data in builder.graph.edges(data=True):
        _rename(data, "weight", _LAYOUT_WEIGHT)
        _rename(data, _ROUTING_WEIGHT, "weight")
    return Reading(builder.graph)


def dot_text(graph: nx.Graph) -> str:
    """An undirected graph as DOT, with every name and value quoted."""
    lines = [f"graph {_quoted(graph.name)} {{"]
    for node, data in graph.nodes.items():
        lines.append(f"  {_quoted(node)} [{_attribute_list(data)}];")
    for one, other, data in graph.edges(data=True):
        data = dict(data)
        _rename(data, "weight", _ROUTING_WEIGHT)
        lines.append(f"  {_quoted(one)} -- {_quoted(other)} [{_attribute_list(data)}];")
    return "\n".join([*lines, "}\n"])


class _Builder:
    def __init__(self, graph: nx.Graph, file: FileSpec) -> None:
        self.graph, self._file = graph, file
        self._edges = 0

    def add_body(self, body: Statement, outer_defaults: Mapping[str, Attributes]) -> list[str]:
        """Add what is between a pair of braces, and return the nodes that it mentions."""
        defaults = {kind: dict(values) for kind, values in outer_defaults.items()}
        mentioned: list[str] = []
        for statement in _in_order(body):
            if statement["type"] == "edge":
                mentioned += self._add_edges(statement, defaults)
            elif statement["type"] == "subgraph":
                mentioned += self.add_body(statement, defaults)
            elif statement["name"] in defaults:
                defaults[statement["name"]] |= self._attributes(statement)
            elif statement["name"] != "graph":
                mentioned.append(self._add_node(statement["name"], defaults))
                self.graph.nodes[mentioned[-1]].update(self._attributes(statement))
        return list(dict.fromkeys(mentioned))

    def _add_node(self, name_and_port: str, defaults: Mapping[str, Attributes]) -> str:
        name = _NAME_BEFORE_PORT.findall(name_and_port)[0]
        node = _unquoted(name)
        if node not in self.graph:
            self.graph.add_nodes_from([(node, defaults["node"])])
        return node

    def _add_edges(self, edge: Statement, defaults: Mapping[str, Attributes]) -> list[str]:
        tails, heads = (self._add_end(end, defaults) for end in edge["points"])
        self._edges += len(tails) * len(heads)
        _require_few_edges(self._edges, self._file)
        data = defaults["edge"] | self._attributes(edge)
        self.graph.add_edges_from((tail, head, data) for tail, head in product(tails, heads))
        return tails + heads

    def _add_end(self, end: str | Statement, defaults: Mapping[str, Attributes]) -> list[str]:
        if isinstance(end, str):
            return [self._add_node(end, defaults)]
        return self.add_body(end, defaults)

    def _attributes(self, statement: Statement) -> Attributes:
        attributes = {}
        for name, value in statement["attributes"].items():
            if value is None:  # as `ms` has in delay=5ms, where DOT ends the number at the letter
                raise self._file.error(
                    f'the attribute {name!r} has no value: quote values, as in delay="5ms"'
                )
            is_own_name = value == r'"\N"'  # the label that Graphviz gives to every node
            attributes[_unquoted(name)] = "" if is_own_name else _unquoted(value)
        return attributes


def _rename(data: dict[str, Any], old: str, new: str) -> None:
    if old in data:
        data[new] = data.pop(old)


def _require_small(text: str, file: FileSpec) -> None:
    if len(text) > MAX_CHARACTERS:
        raise file.error("a DOT file may be at most 1 MB: use GraphML or JSON for a larger graph")
    bare = _QUOTED_OR_COMMENT.sub("", text)
    _require_few_edges(bare.count("--") + bare.count("->"), file)
    braces = re.findall("[{}]", bare)
    depths = accumulate(1 if brace == "{" else -1 for brace in braces)
    if max(depths, default=0) > MAX_DEPTH:
        raise file.error(f"its braces are nested more than {MAX_DEPTH} deep")


def _require_few_edges(edges: int, file: FileSpec) -> None:
    if edges > MAX_EDGES:
        raise file.error(f"a DOT file may have at most {MAX_EDGES:,} edges")


def _in_order(body: Statement) -> list[Statement]:
    statements = []
    for kind in ("nodes", "edges", "subgraphs"):
        for with_one_name in body[kind].values():
            statements += with_one_name
    return sorted(statements, key=lambda statement: statement["sequence"])


def _unquoted(text: str) -> str:
    if text.startswith("<"):
        return html.unescape(re.sub("<[^<>]*>", " ", text[1:-1]))
    if text.startswith('"'):
        return re.sub(r"(?s)\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), text[1:-1])
    return text


def _quoted(value: object) -> str:
    escaped = str(value).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _attribute_list(data: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={_quoted(value)}" for name, value in data.items())
