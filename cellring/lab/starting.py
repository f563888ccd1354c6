"""Waits for a new lab's controller to bring every bridge into service."""

import time

from cellring.controller.report import ControllerReport
from cellring.lab import requests
from cellring.lab.client import Client
from cellring.lab.options import LabOptions
from cellring.lab.spawn import Progress

POLL = 0.02
STALL_LIMIT, STALL_LIMIT_AFTER_ERROR = 120.0, 15.0
"""Seconds that a starting lab may go with no more bridges connected or rules confirmed."""
PAUSE_FACTOR, LONGEST_PAUSE = 20, 0.25


def busy_report(keeper: Client) -> ControllerReport | None:
    """For polling. It pauses in proportion to its own cost, or it would hog a slow machine."""
    began = time.thread_time()
    report = keeper.ask(requests.GetBusyReport())
    if report:
        time.sleep(min(PAUSE_FACTOR * (time.thread_time() - began), LONGEST_PAUSE))
    return report


def await_controller(keeper: Client, options: LabOptions, progress: Progress) -> bool:
    """True once it is no longer at work, and False if it stops making progress first."""
    last_seen, changed_at = None, time.monotonic()
    while report := busy_report(keeper):
        if (report.rules, report.unreachable) != last_seen:
            last_seen, changed_at = (report.rules, report.unreachable), time.monotonic()
            if options.is_ours:
                progress(f"installing rules ({report.rules or 0:,} confirmed)")
            else:
                progress("waiting for the bridges to connect")
        is_ailing = report.errors or options.outside_controller
        limit = STALL_LIMIT_AFTER_ERROR if is_ailing else STALL_LIMIT
        if time.monotonic() > changed_at + limit:
            return False
        time.sleep(POLL)
    return True
