"""The `cellring_lab` fixture, which pytest finds wherever cellring is installed.

Every test run loads this file, so it imports nothing of ours until the fixture is used.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from cellring import Lab


@pytest.fixture
def cellring_lab() -> Iterator[Callable[..., "Lab"]]:
    """Call it like `Lab` to start one. Every lab is removed when the test ends."""
    from cellring import Lab

    with ExitStack() as labs:
        yield lambda *arguments, **options: labs.enter_context(Lab(*arguments, **options))
