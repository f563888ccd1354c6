"""The log of events, which is worked out from what differs between two looks at a lab."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Literal, TypedDict

from cellring.lab.status import Status
from cellring.listing import some_of
from cellring.pictures.scene import Fault, fault_in_words
from cellring.view.situation import Situation

MAX_EVENTS = 200

EventKind = Literal["fault", "restore", "repair", "error", "note"]


class Event(TypedDict):
    number: int
    at: float
    """Seconds since 1970."""
    kind: EventKind
    text: str


class EventLog:
    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._before: Situation | None = None
        self._errors: set[str] = set()
        self._repaired_at = time.monotonic()

    def events(self) -> list[Event]:
        return list(self._events)

    def add(self, kind: EventKind, text: str) -> None:
        number = self._events[-1]["number"] + 1 if self._events else 0
        self._events.append(Event(number=number, at=time.time(), kind=kind, text=text))

    def note_changes(self, now: Situation, status: Status) -> None:
        """One look may find several. Repairs are put where the controller was running."""
        controller = now["controller"]
        has_switched = self._before is not None and controller != self._before["controller"]
        if self._before:
            self._note_faults(self._before["faults"], now["faults"])
        else:
            for text in _in_words(now["faults"]):
                self.add("fault", f"before the view began: {text}")
        self._before = now

        if has_switched and controller == "running":
            self.add("restore", "controller running")
        self._note_repairs(status)
        if has_switched and controller != "running":
            self.add("fault", f"controller {controller}")
        for error in status["errors"]:
            if error not in self._errors:
                self.add("error", error)
        self._errors = set(status["errors"])

    def _note_repairs(self, status: Status) -> None:
        for repair in status["repairs"]:
            if repair["confirmed_at"] > self._repaired_at:
                self._repaired_at = repair["confirmed_at"]
                took = 1000 * (repair["confirmed_at"] - repair["heard_at"])
                sent = repair["rules_sent"]
                self.add("repair", f"repaired in {took:,.0f} ms, {sent:,} rules sent")

    def _note_faults(self, before: list[Fault], now: list[Fault]) -> None:
        remaining = {fault["name"] for fault in now}
        mended = dict.fromkeys(each["name"] for each in before if each["name"] not in remaining)
        if mended:
            self.add("restore", f"{some_of(list(mended))} restored")
        for text in _in_words([fault for fault in now if fault not in before]):
            self.add("fault", text)


def _in_words(faults: list[Fault]) -> Iterator[str]:
    """Like faults share a line, so that a pattern does not fill the log."""
    names_by_words: dict[str, list[str]] = {}
    for fault in faults:
        names_by_words.setdefault(fault_in_words(fault), []).append(fault["name"])
    for words, names in names_by_words.items():
        yield f"{some_of(names)} {words}"
