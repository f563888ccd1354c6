"""A YAML file whose scalars stay as typed, and whose every part knows its line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from cellring.errors import InputError
from cellring.text import read_text

MAX_BYTES = 2_000_000
MAX_PARTS = 200_000  # aliases can make a small file unfold without end

Place = tuple[str | int, ...]


class Document:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Place, int] = {}
        self.text = read_text(path, MAX_BYTES)
        try:
            # BaseLoader makes no numbers, so labels like 1.10 and 0101 survive unquoted.
            root = yaml.compose(self.text.replace("\N{NO-BREAK SPACE}", " "), yaml.BaseLoader)
            self.content = {} if root is None else self._plain(root, ())
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            hint = "; quote a pattern that begins with *" if "alias" in str(error) else ""
            raise InputError(f"{path}:{line}: {error.problem}{hint}") from None
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path} is not valid YAML: {str(error).splitlines()[0]}") from None

    def error(self, place: Place, problem: str) -> InputError:
        while place and place not in self._lines:
            place = place[:-1]
        return InputError(f"{self._path}:{self._lines.get(place, 1)}: {problem}")

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Blame any bad input within the block on this part of the file."""
        try:
            yield
        except InputError as problem:
            raise self.error(place, str(problem)) from None

    def _plain(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(self._lines) > MAX_PARTS:
            raise InputError(f"{self._path} has more than {MAX_PARTS:,} parts")
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, at)) for at, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value in node.value:
            key = str(key_node.value)
            self._lines[(*place, key)] = key_node.start_mark.line + 1
            if key in own:
                raise self.error((*place, key), f"`{key}` is given twice")
            if key == "<<" and isinstance(value, yaml.MappingNode):
                merged |= self._plain(value, (*place, key))
            else:
                own[key] = self._plain(value, (*place, key))
        return {
            key: value for key, value in (merged | own).items() if value != ""
        }  # `key:` is unset
