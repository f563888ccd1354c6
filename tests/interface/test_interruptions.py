import signal

import pytest

from cellring.drills.interruptions import SIGNALS, hold_signals


@pytest.fixture
def handled():
    """The signals that reach the program's own handlers."""
    heard = []
    earlier = {
        each: signal.signal(each, lambda number, _: heard.append(number)) for each in SIGNALS
    }
    yield heard
    for number, handler in earlier.items():
        signal.signal(number, handler)


@pytest.mark.parametrize("number", SIGNALS)
def test_a_signal_waits_for_a_safe_moment(handled, number):
    with hold_signals() as interruptions:
        signal.raise_signal(number)
        assert (interruptions.received, handled) == ([number], [])
        with pytest.raises(KeyboardInterrupt):
            interruptions.sleep(60)
    assert handled == ([] if number == signal.SIGINT else [number])


def test_a_second_signal_does_not_interrupt_the_clean_up(handled):
    cleaned_up = False
    with hold_signals() as interruptions, pytest.raises(KeyboardInterrupt), interruptions.allowed():
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            signal.raise_signal(signal.SIGINT)
            cleaned_up = True
    assert cleaned_up


def test_a_hang_up_that_is_ignored_stays_ignored(handled):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with hold_signals() as interruptions:
        signal.raise_signal(signal.SIGHUP)
    assert interruptions.received == []
