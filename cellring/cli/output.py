"""Results go to standard output, and progress to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from cellring.errors import escape_controls

MAX_FAILURES_SHOWN = 12


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result))


def print_facts(facts: Mapping[str, object]) -> None:
    width = max(map(len, facts))
    for name, value in facts.items():
        lines = escape_controls(f"{name:<{width}}  {value}")
        print(lines.replace("\n", "\n" + " " * (width + 2)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns hold text; the rest hold figures, and align right."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def print_verdict(subject: str, failures: Sequence[str]) -> None:
    print(f"\n{subject}: {'FAILED' if failures else 'passed'}")
    for failure in failures[:MAX_FAILURES_SHOWN]:
        print(f"  {failure}")
    if len(failures) > MAX_FAILURES_SHOWN:
        print(f"  and {len(failures) - MAX_FAILURES_SHOWN:,} more")


def note(text: str) -> None:
    print(escape_controls(text), file=sys.stderr, flush=True)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A live line on a terminal. Elsewhere a line for each step, less its count in brackets."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("starting", refresh_per_second=5) as spinner:
            yield lambda step: spinner.update(Text(step))
        return

    last = ""

    def log(step: str) -> None:
        nonlocal last
        name = step.partition(" (")[0]
        if name != last:
            note(name)
            last = name

    yield log
