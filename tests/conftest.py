import signal

import pytest
from hypothesis import settings

from tests.browser import Tab, chromium

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

# A shell ignores Ctrl-C in background jobs, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module")
def browser():
    """For one file at a time, since Playwright keeps an event loop running in this thread."""
    with chromium() as started:
        yield started


@pytest.fixture
def tab(browser):
    opened = Tab(browser)
    yield opened
    opened.page.close()
