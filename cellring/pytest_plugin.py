"""The `cellring_lab` fixture, which pytest finds wherever cellring is installed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import pytest

from testbed.lab.client import Lab


@pytest.fixture
def cellring_lab() -> Iterator[Callable[..., Lab]]:
    """Call it like `Lab` to start one. Every lab is removed when the test ends."""
    with ExitStack() as labs:
        yield lambda *arguments, **options: labs.enter_context(Lab(*arguments, **options))
