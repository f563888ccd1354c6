"""What cellring's two apps share: the fabric, a steady tick, and the report to their lab."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from cellring import tracebacks
from cellring.controller.openflow.framework import NAME, App, event, hub
from cellring.controller.openflow.settings import SETTINGS, configured_fabric
from cellring.controller.report import ControllerReport, Incident


class Tick(event.EventBase):
    pass


class ReportingApp(App):
    TICK: float
    """Seconds between `Tick` events."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fabric = fabric = configured_fabric()
        self.node_with_dpid = {fabric.dpid(node): node for node in fabric.nodes}
        self._errors: deque[Incident] = deque(maxlen=20)
        self._exception: str | None = None
        self._published: ControllerReport | None = None
        # The framework catches whatever any app's handlers and threads raise, and only logs it.
        for module in ("base.app_manager", "lib.hub"):
            logging.getLogger(f"{NAME}.{module}").addHandler(_ExceptionWatch(self._raised))

    def start(self) -> None:
        super().start()
        self.threads.append(hub.spawn(self._keep_ticking))

    def complain(self, error: str) -> None:
        self.logger.error("%s", error)
        self._errors.append(Incident(time.monotonic(), error))

    def publish(self, report: ControllerReport) -> None:
        report = replace(report, errors=tuple(self._errors), exception=self._exception)
        if SETTINGS.report_file and report != self._published:
            report.save(Path(SETTINGS.report_file))
            self._published = report

    def _raised(self, exception: str) -> None:
        self._exception = exception
        self._errors.append(Incident(time.monotonic(), f"the app raised {exception}"))

    def _keep_ticking(self) -> None:
        while self.is_active:
            self.send_event(self.name, Tick())
            hub.sleep(self.TICK)


class _ExceptionWatch(logging.Handler):
    def __init__(self, tell: Callable[[str], None]) -> None:
        super().__init__(logging.ERROR)
        self._tell = tell

    def emit(self, record: logging.LogRecord) -> None:
        self._tell(tracebacks.summary(self.format(record)))
