"""A YAML file whose scalars stay as typed, and whose every part knows its line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any

import yaml

from cellring.errors import InputError
from cellring.text import read_text
from cellring.topologies.model.plain_text import plain_text

MAX_BYTES = 2_000_000
MAX_PARTS = 200_000  # aliases can make a small file unfold without end
MAX_DEPTH = 50

# These make no numbers, so labels like 1.10 and 0101 survive unquoted. PyYAML's wheels have the
# one in C, which is some twenty times faster.
_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader

Place = tuple[str | int, ...]
"""The keys and list indexes that lead to a part of the file."""

# For the character at which PyYAML stops, what to do about it.
_REMEDIES = {
    "\t": "YAML takes spaces, not tabs",
    "`": "delete the ``` lines that Markdown puts round a file",
}
_COLON = re.compile(r"\s*:")
_NO_SPACE_AFTER_COLON = re.compile(r"(?:^\s*(?:- )?|[{,]\s*)([a-z_]+):([^\s,{}\[\]]+|[{\[])")

PLACEHOLDER = re.compile(r"\$\{([\w-]+)\}")
"""Where a grid puts one of its values."""
# Inside braces YAML would end a value at a placeholder's own, so it is shown two other characters.
_BRACES, _MASKS = "{}", "\ue000\ue001"
_UNMASK = str.maketrans(_MASKS, _BRACES)


def _masked(placeholder: re.Match[str]) -> str:
    return placeholder[0].translate(str.maketrans(_BRACES, _MASKS))


class Document:
    """`content` is made of dictionaries, lists and strings, with None for a key left blank."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        self.text = read_text(path, MAX_BYTES)
        self._source = PLACEHOLDER.sub(_masked, self.text.replace("\N{NO-BREAK SPACE}", " "))
        try:
            self._require_small()
            root = yaml.compose(self._source, _LOADER)
            self.content = {} if root is None else self._content_of(root, ())
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            position = self._source.find(chr(error.character))
            line = self._source.count("\n", 0, position) + 1
            raise self._error_on(line, "this line has a control character: delete it") from None
        except RecursionError:
            raise InputError(f"{path} is nested too deeply, or refers to itself") from None

    def has(self, key: str) -> bool:
        return isinstance(self.content, dict) and self.content.get(key) is not None

    def with_content(self, content: Any, moved: Mapping[Place, Place]) -> "Document":
        """A copy that holds other content. `moved` tells where parts of it were written."""
        other = copy(self)
        other.content = content
        other._lines = self._lines | {new: self._lines[old] for new, old in moved.items()}
        return other

    def error(self, place: Place, problem: str) -> InputError:
        """An error that names the line of that part, or of the nearest part that holds it."""
        while place and place not in self._lines:
            place = place[:-1]
        return self._error_on(self._lines.get(place, 1), problem)

    def line_of(self, *place: str | int) -> int:
        return self._lines[place]

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Blame any bad input within the block on this part of the file."""
        try:
            yield
        except InputError as problem:
            raise self.error(place, str(problem)) from None

    def _require_small(self) -> None:
        """Stop early in a huge file, and before deep nesting can overflow the C loader's stack."""
        depth = parts = 0
        for event in yaml.parse(self._source, _LOADER):
            if isinstance(event, yaml.NodeEvent):
                parts += 1
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_DEPTH:
                raise InputError(f"{self.path} is nested too deeply")
            if parts > MAX_PARTS:
                raise InputError(f"{self.path} has more than {MAX_PARTS:,} parts")

    def _error_on(self, line: int, problem: str) -> InputError:
        return InputError(plain_text(f"{self.path}:{line}: {problem.translate(_UNMASK)}"))

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> InputError:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        lines = self._source.split("\n")
        # YAML often notices a missing space only on the line after it.
        for number in (line - 1, line):
            if 0 < number <= len(lines) and (advice := missing_space(lines[number - 1])):
                return self._error_on(number, advice)
        position = error.problem_mark.index if error.problem_mark else 0
        remedy = _REMEDIES.get(self._source[position : position + 1])
        if "alias" in str(error):
            remedy = "quote a pattern that begins with *"
        if remedy:
            return self._error_on(line, f"{error.problem}; {remedy}")
        return self._error_on(line, str(error.problem))

    def _content_of(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(self._lines) > MAX_PARTS:
            raise InputError(f"{self.path} has more than {MAX_PARTS:,} parts")
        if isinstance(node, yaml.SequenceNode):
            return [self._content_of(item, (*place, at)) for at, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        return node.value.translate(_UNMASK)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for index, (key_node, value) in enumerate(node.value):
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise self._error_on(line, "a key must be a word: check the braces and brackets")
            if self._lacks_colon(key_node, value):
                raise self._error_on(line, self._advice_on_stray_word(node, index))
            key = key_node.value.translate(_UNMASK)
            self._lines[(*place, key)] = line
            if key in own:
                raise self._error_on(line, f"`{key}` is given twice")
            if key == "<<" and isinstance(value, yaml.MappingNode):
                merged |= self._mapping(value, (*place, key))
            else:
                content = self._content_of(value, (*place, key))
                own[key] = None if content == "" else content
        return merged | own

    def _lacks_colon(self, key: yaml.Node, value: yaml.Node) -> bool:
        """Inside braces, YAML takes any word between two commas for a key with no value."""
        return value.value == "" and not _COLON.match(self._source, key.end_mark.index)

    def _advice_on_stray_word(self, mapping: yaml.MappingNode, index: int) -> str:
        word = mapping.value[index][0].value
        if advice := missing_space(word):
            return advice
        if index == 0 or not isinstance(mapping.value[index - 1][1], yaml.ScalarNode):
            return f"`{word}` has no value: write `{word}: VALUE`"
        key, value = (node.value for node in mapping.value[index - 1])
        rest = [word]
        for next_key, next_value in mapping.value[index + 1 :]:
            if not isinstance(next_key, yaml.ScalarNode):
                break
            if not self._lacks_colon(next_key, next_value) or ":" in next_key.value:
                break
            rest.append(next_key.value)
        return _advice_on_comma(key, value, rest)


def missing_space(text: str) -> str | None:
    """Advice for text like `outage:50ms`, which YAML reads as one word."""
    found = _NO_SPACE_AFTER_COLON.search(text)
    return f"a colon needs a space after it: write `{found[1]}: {found[2]}`" if found else None


def _advice_on_comma(key: str, value: str, rest: list[str]) -> str:
    problem = f"inside braces a comma ends the value, so this reads as `{key}: {value}`"
    takes_names = key in ("from", "to", "among", "fail", "degrade", "restore", "flap", "capture")
    if rest == ["silent"]:
        return "`silent` has no value: write `silent: true`"
    if takes_names or key in ("via", "avoid"):
        return f"{problem}: write `{key}: [{', '.join([value, *rest])}]`"
    if key == "match":
        return f'{problem}: write `{key}: "{",".join([value, *rest])}"`'
    if not (value.isdigit() and rest[0][:1].isdigit()):
        return f'{problem}: write `{key}: "{", ".join([value, *rest])}"`, or `{rest[0]}: VALUE`'
    in_thousands = value != "0" and all(re.match(r"\d{3}(?!\d)", part) for part in rest)
    separator = "" if in_thousands else "."
    return f"{problem}: write `{key}: {separator.join([value, *rest])}`"
