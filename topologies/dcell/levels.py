"""The arithmetic of a DCell: the size of each level, and where a connection rule ends its links."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from cellring.errors import InputError

ConnectionRule = Callable[[int, int, int], tuple[int, int]]
"""A connection rule: (copy, uid, servers in a copy) to the (copy, uid) at the link's far end."""


def alpha(copy: int, uid: int, size: int) -> tuple[int, int]:
    """The original rule: for copies a < b, server b-1 of a is linked to server a of b."""
    return (uid + 1, copy) if copy <= uid else (uid, copy - 1)


def alpha_gateway(copy: int, other: int) -> int:
    """The uid, within `copy`, of the server that `alpha` links to copy `other`."""
    return other - 1 if copy < other else other


def beta(copy: int, uid: int, size: int) -> tuple[int, int]:
    """The rule of Kliegl and others: server j is linked to the copy j+1 further round."""
    return (copy + uid + 1) % (size + 1), size - 1 - uid


CONNECTION_RULES: dict[str, ConnectionRule] = {"alpha": alpha, "beta": beta}


def check_connection_rule(rule: ConnectionRule, size: int) -> None:
    """A valid rule is its own inverse, and joins every two copies exactly once."""
    joined: set[tuple[int, int]] = set()
    for copy, uid in product(range(size + 1), range(size)):
        far_copy, far_uid = rule(copy, uid, size)
        problem = None
        if far_copy not in range(size + 1) or far_uid not in range(size):
            problem = "which does not exist"
        elif tuple(rule(far_copy, far_uid, size)) != (copy, uid):
            problem = "but does not link that back"
        elif far_copy == copy or (copy, far_copy) in joined:
            problem = "but must reach each other copy exactly once"
        if problem:
            raise InputError(
                f"for copies of {size}, the rule links (copy, uid) {copy, uid} to "
                f"{far_copy, far_uid}, {problem}"
            )
        joined.add((copy, far_copy))


@dataclass(frozen=True)
class Levels:
    """`sizes[l]` is the paper's t_l, the number of servers in a DCell of level l."""

    sizes: tuple[int, ...]
    rule: ConnectionRule

    def across(self, server: int, level: int) -> int:
        """The far end of the server's link at `level`, from 1."""
        size = self.sizes[level - 1]
        within = server % self.sizes[level]
        copy, uid = self.rule(within // size, within % size, size)
        return server - within + copy * size + uid

    def gateway(self, level: int, copy: int, other: int) -> int:
        """The uid, within `copy`, of the server that is linked to copy `other`."""
        size = self.sizes[level - 1]
        if self.rule is alpha:
            return alpha_gateway(copy, other)
        if self.rule is beta:
            return (other - copy - 1) % (size + 1)
        return _gateways(self.rule, size, copy)[other]

    def neighbours(self, server: int, level: int) -> list[int]:
        """The servers one hop away within the server's own DCell of `level`."""
        first = server - server % self.sizes[0]
        cell = [other for other in range(first, first + self.sizes[0]) if other != server]
        return cell + [self.across(server, link) for link in range(1, level + 1)]


@lru_cache(1024)
def _gateways(rule: ConnectionRule, size: int, copy: int) -> dict[int, int]:
    return {rule(copy, uid, size)[0]: uid for uid in range(size)}
