"""The lab's controller process."""

import json
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime

from cellring.controller.openflow.launch import CELLRING_APP
from cellring.lab.channel import Message
from cellring.lab.inside.namespaces import RUN
from cellring.lab.machine import python_module
from cellring.lab.options import LabOptions

CONTROLLER_SOCKET = RUN / "controller.sock"
LOG = RUN / "controller.log"
_STATUS = RUN / "controller.json"

_NOTHING_YET: Message = {
    "converged": False,
    "cut": [],
    "planned_cut": [],
    "unreachable": [],
    "ring": None,
    "rules": None,
    "version": None,
    "repairs": [],
    "errors": [],
}


class ControllerProcess:
    def __init__(self, options: LabOptions) -> None:
        self._options = options
        self._process: subprocess.Popen[bytes] | None = None
        self._last_heard = _NOTHING_YET

    def start(self) -> None:
        if self._state() in ("running", "none"):
            return
        options = self._options
        apps = (
            [options.app, "cellring.controller.openflow.roll_call"]
            if options.app
            else [CELLRING_APP]
        )
        settings = {"topology": options.spec, "status_file": _STATUS, **asdict(options.policy)}
        for stale in (_STATUS, CONTROLLER_SOCKET):
            stale.unlink(missing_ok=True)
        # Listening before the process has loaded saves the bridges a second's wait to retry.
        with socket.socket(socket.AF_UNIX) as listener, LOG.open("ab") as log:
            listener.bind(str(CONTROLLER_SOCKET))
            listener.listen(socket.SOMAXCONN)
            self._process = subprocess.Popen(
                [
                    *python_module("cellring.controller.openflow.launch"),
                    f"--framework={self._options.framework}",
                    f"--listener={listener.fileno()}",
                    *(f"--app={app}" for app in apps),
                    *(f"{name}={value}" for name, value in settings.items()),
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,
            )

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._read()
            self._process = None

    def report(self) -> Message:
        """The controller's own account, or its last one while it is down."""
        current, state = self._read(), self._state()
        report = {**self._last_heard, "controller": state}
        report["converged"] = state == "none" or (
            current and state == "running" and report["converged"]
        )
        report["controller_pid"] = self._process.pid if self._process else None
        if state == "crashed":
            report["errors"] = LOG.read_text().splitlines()[-1:]
        report["last_repair"] = _readable(report["repairs"][-1]) if report["repairs"] else None
        return report

    def _read(self) -> bool:
        with suppress(FileNotFoundError):
            self._last_heard = _NOTHING_YET | json.loads(_STATUS.read_text())
            return True
        return False

    def _state(self) -> str:
        if self._process is None:
            return "stopped" if self._options.has_controller else "none"
        return "running" if self._process.poll() is None else "crashed"


def _readable(repair: Message) -> Message:
    when = datetime.fromtimestamp(time.time() - time.monotonic() + repair["confirmed_at"])
    return {
        "at": when.astimezone().isoformat(timespec="seconds"),
        "took_ms": round(1000 * (repair["confirmed_at"] - repair["heard_at"]), 1),
        "rules_sent": repair["rules_sent"],
    }
