"""The lab's controller process."""

import socket
import subprocess
import sys
import threading
import time
from dataclasses import asdict

from cellring.controller.openflow.launch import CELLRING_APP
from cellring.controller.report import ControllerReport
from cellring.lab import machine, shaping
from cellring.lab.inside.errors import ErrorLog
from cellring.lab.inside.namespaces import RUN
from cellring.lab.inside.processes import Child
from cellring.lab.requests import Description
from cellring.lab.status import ControllerState

CONTROLLER_SOCKET = RUN / "controller.sock"
LOG = RUN / "controller.log"
_FABRIC = RUN / "fabric"
_REPORT = RUN / "controller.report"
_ROLL_CALL = "cellring.controller.openflow.roll_call"


class ControllerProcess:
    def __init__(self, description: Description, errors: ErrorLog) -> None:
        self._options, self._folder = description.options, description.folder
        self._errors = errors
        self._child: Child | None = None
        self._lock = threading.RLock()
        _FABRIC.write_bytes(description.packed_fabric)
        ControllerReport().save(_REPORT)

    @property
    def pid(self) -> int | None:
        child = self._child
        return child.pid if child else None

    def state(self) -> ControllerState:
        child = self._child
        if child is None:
            return "stopped" if self._options.has_controller else "none"
        state = child.state()
        return "crashed" if state == "dead" else state

    def report(self) -> ControllerReport:
        """The controller's own account, or its last one while it is down."""
        report = ControllerReport.load(_REPORT)
        self._errors.merge(report.errors)
        return report

    def report_age(self) -> float:
        return time.time() - _REPORT.stat().st_mtime

    def start(self) -> None:
        with self._lock:
            if self._child:
                self._child.resume()
            if self.state() in ("stopped", "crashed"):
                self.report()  # for the last errors of the one before
                ControllerReport().save(_REPORT)
                self._child = Child(self._spawn(), self._tell)

    def kill(self) -> None:
        with self._lock:
            if child := self._child:
                self._child = None
                child.kill()

    def _spawn(self) -> int:
        CONTROLLER_SOCKET.unlink(missing_ok=True)
        # Listening before the process has loaded saves the bridges a second's wait to retry.
        with socket.socket(socket.AF_UNIX) as listener, LOG.open("ab") as log:
            listener.bind(str(CONTROLLER_SOCKET))
            listener.listen(socket.SOMAXCONN)
            process = subprocess.Popen(
                [*self._command(), f"--listener={listener.fileno()}"],
                cwd=machine.NEUTRAL_FOLDER,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )
        process.returncode = 0  # `Child` waits for it, so `subprocess` must not
        return process.pid

    def _command(self) -> list[str]:
        options = self._options
        apps = [options.app, _ROLL_CALL] if options.app else [CELLRING_APP]
        settings = {
            "fabric_file": _FABRIC,
            "report_file": _REPORT,
            "hop_time": shaping.hop_time(options),
            **asdict(options.policy),
        }
        return [
            *(sys.executable, "-m", "cellring.controller.openflow.launch"),
            *(f"{name}={value}" for name, value in settings.items()),
            *(f"--app={app}" for app in apps),
            f"--framework={options.framework}",
            f"--folder={self._folder}",
        ]

    def _tell(self, fate: str) -> None:
        last_words = LOG.read_text(errors="replace").strip().rpartition("\n")[2]
        if fate.startswith("exited") and last_words:
            fate += f": {last_words}"
        self._errors.add(f"the controller {fate}")
