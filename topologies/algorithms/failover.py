"""Paths between two nodes, chosen so that it takes as many faults as possible to break them all."""

from collections.abc import Sequence
from itertools import pairwise

from cellring.topologies.algorithms.disjoint import cable_disjoint, node_disjoint, shortest_path
from cellring.topologies.algorithms.traversal import Neighbours, without

Paths = list[list[int]]


def failover_paths(
    attached: Neighbours, source: int, target: int, *, limit: int, direct: Sequence[int] = ()
) -> Paths:
    """Paths to try in turn. Unless `limit` cuts the list short, one of them survives:

    - any faults that are fewer than the paths between the two that share no node;
    - any cuts that are fewer than the paths between them that share no cable;
    - any one fault that leaves the two connected.

    Args:
        attached: The graph.
        source: Where the paths begin.
        target: Where they end. There are none if it cannot be reached.
        limit: The most paths to return.
        direct: A shortest path, with at most one node between its ends, that must come first.

    >>> square_with_a_tail = [[1, 3], [0, 2], [1, 3, 4], [0, 2], [2]]
    >>> sorted(failover_paths(square_with_a_tail.__getitem__, 0, 4, limit=4))
    [[0, 1, 2, 4], [0, 3, 2, 4]]
    """
    first = [list(direct)] if direct else []
    if only := _only_path_of_a_leaf(attached, source, target):
        return [only]
    others = cable_disjoint(attached, source, target, limit=limit - len(first), avoiding=direct)
    by_cable = first + others
    # This search is the quicker one, and in most fabrics its paths happen to share no node.
    if not by_cable or limit == 1 or (len(by_cable) > 1 and not _share_a_node(by_cable)):
        return by_cable
    if by_cable == [[source, target]]:  # its one cable is a bridge
        return by_cable

    by_node = node_disjoint(attached, source, target, limit=limit)
    if len(by_node) == 1:
        by_node = _through_cut_nodes(attached, by_node[0])
    elif direct:
        # It takes the place of the one path that it meets, if it is not among them already.
        apart = [path for path in by_node if not _share_a_node([*first, path])]
        by_node = first + [path for path in apart if path not in first]
    if len(by_node) < len(by_cable):
        by_node += [path for path in by_cable if path not in by_node]
    return by_node[:limit]


def on_every_path(paths: Paths) -> list[int]:
    """The nodes between the ends that all the paths pass, in the order of the first."""
    return [node for node in paths[0][1:-1] if all(node in path for path in paths[1:])]


def separates(attached: Neighbours, node: int, source: int, target: int) -> bool:
    """Whether every path between the two passes this node."""
    return not shortest_path(without(attached, [node]), source, target)


def _only_path_of_a_leaf(attached: Neighbours, source: int, target: int) -> list[int] | None:
    """From a leaf to its hub, or to another leaf there. This saves searching a wide hub."""
    near_source, near_target = attached(source), attached(target)
    if len(near_source) == 1 and near_source[0] == target:
        return [source, target]
    if len(near_target) == 1 and near_target[0] == source:
        return [source, target]
    if len(near_source) == len(near_target) == 1 and near_source[0] == near_target[0]:
        return [source, near_source[0], target]
    return None


def _share_a_node(paths: Paths) -> bool:
    inner_nodes = [node for path in paths for node in path[1:-1]]
    return len(set(inner_nodes)) < len(inner_nodes)


def _through_cut_nodes(attached: Neighbours, path: list[int]) -> Paths:
    """Two paths that share only what every path must pass, or one if there is no other."""
    source, *inner_nodes, target = path
    cut_nodes = [node for node in inner_nodes if separates(attached, node, source, target)]
    one, other = [source], [source]
    for start, end in pairwise([source, *cut_nodes, target]):
        ways = node_disjoint(attached, start, end, limit=2)
        one += ways[0][1:]
        other += ways[-1][1:]
    return [one] if one == other else [one, other]
