"""Holds back Ctrl-C, SIGTERM and SIGHUP until a drill can stop without losing anything."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interruptions:
    """A signal handler that raises `KeyboardInterrupt` only within an `allowed` block."""

    def __init__(self) -> None:
        self.received: list[int] = []
        self._allowed = False

    def __call__(self, number: int, _frame: FrameType | None) -> None:
        self.received.append(number)
        if self._allowed:
            self._allowed = False  # so that a second signal cannot interrupt the clean-up
            raise KeyboardInterrupt

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """Mark a long wait that a signal may cut short, even one that came earlier."""
        self._allowed = True
        try:
            if self.received:
                raise KeyboardInterrupt
            yield
        finally:
            self._allowed = False

    def sleep(self, seconds: float) -> None:
        with self.allowed():
            time.sleep(seconds)


@contextmanager
def hold_signals(pass_on: bool = True) -> Iterator[Interruptions]:
    """Handle the signals for the length of a `with` block. Nested blocks share one handler.

    Args:
        pass_on: raise SIGTERM or SIGHUP again afterwards, since it was meant to end the program.
    """
    if threading.current_thread() is not threading.main_thread():
        yield Interruptions()  # only the main thread is given signals
        return
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    for handler in handlers.values():
        if isinstance(handler, Interruptions):
            yield handler
            return

    interruptions = Interruptions()
    # What `nohup` ignores stays ignored. None is a handler that Python could not put back.
    taken = [number for number in SIGNALS if handlers[number] not in (signal.SIG_IGN, None)]
    for number in taken:
        signal.signal(number, interruptions)
    try:
        yield interruptions
    finally:
        for number in taken:
            signal.signal(number, handlers[number])
        for number in (signal.SIGTERM, signal.SIGHUP):
            if pass_on and number in interruptions.received:
                signal.raise_signal(number)


def surviving_hang_up(progress: Callable[[str], None]) -> Callable[[str], None]:
    """The same callback, but it does not fail once there is no terminal to show a step on."""

    def show(step: str) -> None:
        with suppress(OSError):
            progress(step)

    return show
