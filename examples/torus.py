"""A family of your own, in two ways.

cellring info torus.py:torus,4,4
cellring drill torus.py:Torus,4,4 --routing native
"""

import networkx as nx

from cellring.errors import InputError
from cellring.topologies import Ring
from cellring.topologies.model.digits import DottedFabric


def torus(rows: int = 4, columns: int = 4) -> nx.Graph:
    """The short way: return a graph, and cellring finds routes and a ring for it."""
    grid = nx.grid_2d_graph(rows, columns, periodic=True)
    return nx.relabel_nodes(grid, {(row, column): f"{row}.{column}" for row, column in grid})


class Torus(DottedFabric):
    """The full way: a `Fabric` with routes, a ring and a picture of its own.

    Servers are numbered row by row. `DottedFabric` labels them `row.column`.
    """

    native_routing = "dimension order"
    native_is_shortest = True

    def __init__(self, rows: int = 4, columns: int = 4) -> None:
        if min(rows, columns) < 3:
            raise InputError("a torus needs at least 3 rows and 3 columns")
        self.rows, self.columns = rows, columns
        self.servers, self.radices = rows * columns, [columns, rows]

    def at(self, row: int, column: int) -> int:
        return row % self.rows * self.columns + column % self.columns

    def attached(self, node: int) -> list[int]:
        row, column = divmod(node, self.columns)
        steps = [(0, 1), (0, -1), (1, 0), (-1, 0)]
        return [self.at(row + down, column + right) for down, right in steps]

    def native_hop(self, server: int, target: int) -> int:
        """Along the row first, and then along the column."""
        row, column = divmod(server, self.columns)
        target_row, target_column = divmod(target, self.columns)
        if column != target_column:
            return self.at(row, column + shorter_way(column, target_column, self.columns))
        return self.at(row + shorter_way(row, target_row, self.rows), column)

    def ring(self) -> Ring:
        """To and fro along the rows, leaving the first column for the way back."""
        order = []
        for row in range(self.rows):
            columns = range(1, self.columns)
            order += [self.at(row, each) for each in (reversed(columns) if row % 2 else columns)]
        return Ring("cycle", order + [self.at(row, 0) for row in reversed(range(self.rows))])

    def position(self, node: int) -> tuple[float, float]:
        """Rows and columns are bowed, so that the cables which wrap round can be seen."""
        row, column = divmod(node, self.columns)
        return column + bow(row, self.rows), -row - bow(column, self.columns)


def shorter_way(start: int, end: int, size: int) -> int:
    return 1 if (end - start) % size <= size // 2 else -1


def bow(place: int, size: int) -> float:
    return 1.2 * place * (size - 1 - place) / (size - 1) ** 2
