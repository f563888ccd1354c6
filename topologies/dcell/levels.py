"""The arithmetic of a DCell: the size of each level and where its links end."""

from collections.abc import Callable
from dataclasses import dataclass

Rule = Callable[[int, int, int], tuple[int, int]]
"""A connection rule: (copy, uid, servers in a copy) to the (copy, uid) at the link's far end."""


def alpha(copy: int, uid: int, size: int) -> tuple[int, int]:
    """The original rule: for copies a < b, server b-1 of a is linked to server a of b."""
    return (uid + 1, copy) if copy <= uid else (uid, copy - 1)


@dataclass(frozen=True)
class Levels:
    """`sizes[l]` is the paper's t_l, the number of servers in a DCell of level l."""

    sizes: tuple[int, ...]
    rule: Rule

    def across(self, server: int, level: int) -> int:
        """The far end of the server's link at `level`, from 1."""
        size = self.sizes[level - 1]
        within = server % self.sizes[level]
        copy, uid = self.rule(*divmod(within, size), size)
        return server - within + copy * size + uid

    def gateway(self, level: int, copy: int, other: int) -> int:
        """The uid, within `copy`, of the server that is linked to copy `other`."""
        return other - 1 if copy < other else other

    def neighbours(self, server: int, level: int) -> list[int]:
        """The servers one hop away within the server's own DCell of `level`."""
        first = server - server % self.sizes[0]
        cell = [other for other in range(first, first + self.sizes[0]) if other != server]
        return cell + [self.across(server, link) for link in range(1, level + 1)]
