"""A user's routing function, held so that any process can run it and get the same answers."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any

from cellring import parcel
from cellring.errors import InputError
from cellring.user_code import NamedCode

RoutingFunction = Callable[[Any, str, str], Any]
"""`function(graph, source, target)` returns a path of node names, or several."""

Routing = str | RoutingFunction
"""The name of one of cellring's routings, `FILE.py:NAME`, `MODULE:NAME`, or a function."""


@dataclass(frozen=True)
class PackedFunction:
    code: NamedCode | bytes
    """The bytes are a parcel."""
    folder: str
    """Where the user was working."""
    import_path: tuple[str, ...]

    def load(self) -> RoutingFunction:
        """Only for a process that does nothing else, since it takes on the user's surroundings."""
        if Path(self.folder).is_dir():
            os.chdir(self.folder)
        sys.path += [*self.import_path, self.folder]
        if isinstance(self.code, NamedCode):
            return self.code.load()
        function: RoutingFunction = parcel.unpack(self.code)
        return function


class OwnRouting(str):
    """It is the function's name as text, so options and results show and store only that."""

    function: PackedFunction

    @classmethod
    def of(cls, routing: Routing) -> "OwnRouting":
        """It runs nothing. Raises `InputError` if `routing` cannot be a function."""
        code: NamedCode | bytes
        if isinstance(routing, OwnRouting):
            return routing
        if isinstance(routing, str):
            own, code = cls(routing), NamedCode.read(routing)
        elif callable(routing):
            name = getattr(routing, "__name__", type(routing).__name__)
            own, code = cls(f"{name}()"), parcel.pack(routing)
        else:
            raise InputError(f"routing must be a name or a function, not {routing!r:.60}")
        import_path = tuple(str(Path(folder).absolute()) for folder in sys.path)
        own.function = PackedFunction(code, str(Path.cwd()), import_path)
        return own

    def __repr__(self) -> str:
        """A plan's fingerprint is made from this, so it must differ when the code does."""
        digest = blake2b(repr(self.function.code).encode(), digest_size=8)
        return f"<routing {self} {digest.hexdigest()}>"
