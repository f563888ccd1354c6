"""Writes and reads the names of servers, switches, bridges and cables."""

import fnmatch
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from cellring.errors import InputError, require_name
from cellring.topologies.model.wiring import MAX_WIRED, Cable, Wiring, cable_between

MAX_CABLES_SUGGESTED = 12


class Naming(Wiring, ABC):
    """Every node has a name, such as `h19` or `w0`. A server also has a label, such as `4.3`.

    Methods that read a name raise `InputError` if the fabric has no such thing.
    """

    @abstractmethod
    def label(self, server: int) -> str:
        """What the family's paper, or the user's graph, calls the server."""

    @abstractmethod
    def labelled(self, label: str) -> int | None:
        """The server with this label, if there is one."""

    # Writing names

    def name(self, node: int) -> str:
        return f"h{node}" if self.is_server(node) else f"w{node - self.servers}"

    def names(self, nodes: Iterable[int]) -> list[str]:
        return [self.name(node) for node in nodes]

    def bridge(self, node: int) -> str:
        return f"s{node}" if self.is_server(node) else self.name(node)

    def host(self, server: int) -> str:
        """Its name, unless a user's graph gave it one like `s1`, which its bridge then has."""
        return self.name(server)

    def node_label(self, node: int) -> str:
        """Like `label`, but for a switch too, which only a user's graph gives a label."""
        return self.label(node) if self.is_server(node) else self.name(node)

    def cable_name(self, cable: Cable) -> str:
        return "-".join(self.names(cable))

    def component_name(self, component: int | Cable) -> str:
        return self.name(component) if isinstance(component, int) else self.cable_name(component)

    def interface(self, node: int, far: int) -> str:
        return f"{self.bridge(node)}-eth{self.port(node, far)}"

    def host_interface(self, server: int) -> str:
        return f"{self.host(server)}-eth0"

    # Reading names

    def node(self, name: str) -> int:
        """The server or switch called `name`: `h3`, its bridge `s3`, `w0`, or a label."""
        node = self._find_node(name)
        if node is None:
            raise InputError(f"{self.spec} has nothing called {name!r}: {self._suggestion(name)}")
        return node

    def server(self, name: str) -> int:
        """Like `node`, but a switch is refused."""
        node = self.node(name)
        if not self.is_server(node):
            raise InputError(f"{name} is a switch: name a server, such as {self.name(0)}")
        return node

    def components(self, name: str) -> Sequence[int | Cable]:
        """What a name stands for: a server, a switch, a cable such as `h0-w0`, or a pattern."""
        node = self._find_node(name)
        if node is not None:
            return [node]
        if "*" in name:
            return self.servers_like(name)
        if "-" in name:
            return [self.cable(name)]
        return [self.node(name)]

    def servers_like(self, pattern: str) -> list[int]:
        """`01**` is a subcube and `4.*` a sub-cell or line; a plain name is that one server."""
        if "*" not in pattern or self._find_node(pattern) is not None:
            return [self.server(pattern)]
        self.require_at_most(MAX_WIRED, "a pattern")
        wildcard = pattern.strip()
        is_subcube = pattern != "*" and set(pattern) <= set("01*")
        if is_subcube:
            wildcard = wildcard.replace("*", "?")  # each star is exactly one bit
        wanted = re.compile(fnmatch.translate(wildcard))
        found = [server for server in range(self.servers) if wanted.match(self.label(server))]
        if not found:
            raise InputError(
                f"no label of {self.spec} fits {pattern}: they look like {self.label(0)}"
            )
        return found

    def ends(self, name: str) -> tuple[int, int]:
        """The two nodes in `A-B`. A label may itself have dashes, so each dash is tried."""
        for dash in re.finditer("-", name):
            one = self._find_node(name[: dash.start()])
            other = self._find_node(name[dash.end() :])
            if one is not None and other is not None:
                return one, other
        before, _, after = name.partition("-")
        return self.node(before), self.node(after)

    def cable(self, name: str) -> Cable:
        """The cable called `A-B`, with its ends in either order."""
        a, b = self.ends(name)
        if b not in self.attached(a):
            choices = ", ".join(map(self.cable_name, self.cables_of(a)[:MAX_CABLES_SUGGESTED]))
            raise InputError(f"{self.spec} has no cable {name}: {self.name(a)} has {choices}")
        return cable_between(a, b)

    def _suggestion(self, unknown_name: str) -> str:
        last = self.servers - 1
        switches = f", and switches w0 to w{self.switches - 1}" if self.switches else ""
        return f"use servers h0 to h{last} (or {self.label(0)} to {self.label(last)}){switches}"

    def _find_node(self, name: str) -> int | None:
        require_name(name)
        numbered = re.fullmatch(r"([hsw])([0-9]{1,20})", name.strip().lower())
        if not numbered:
            return self.labelled(" ".join(name.split()))
        letter, number = numbered[1], int(numbered[2])
        if letter == "w":
            return self.servers + number if number < self.switches else None
        return number if number < self.servers else None
