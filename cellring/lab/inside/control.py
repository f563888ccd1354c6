"""The lab's controller process."""

import os
import pickle
import select
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from cellring import tracebacks
from cellring.controller.openflow.launch import CELLRING_APP
from cellring.controller.report import ControllerReport, Heartbeat, Phase
from cellring.lab import machine
from cellring.lab.inside.errors import ErrorLog
from cellring.lab.inside.namespaces import RUN
from cellring.lab.inside.processes import Child
from cellring.lab.requests import Description
from cellring.lab.status import ControllerState

CONTROLLER_SOCKET = RUN / "controller.sock"
LOG = RUN / "controller.log"
_FABRIC = RUN / "fabric"
_POLICY = RUN / "policy"
_REPORT = RUN / "controller.report"
_HOP_TIME = RUN / "hop-time"
_NICENESS = -10
_TUNNEL = "cellring.lab.inside.tunnel"
_ROLL_CALL = "cellring.controller.openflow.roll_call"


class ControllerProcess:
    def __init__(
        self, description: Description, hop_time: float, to_gateway: socket.socket, errors: ErrorLog
    ) -> None:
        self.allow_for(hop_time)
        self._options, self._folder = description.options, description.folder
        self._to_gateway, self._errors = to_gateway, errors
        self._child: Child | None = None
        self._lock = threading.RLock()
        _FABRIC.write_bytes(description.packed_fabric)
        _POLICY.write_bytes(pickle.dumps(self._options.policy))
        ControllerReport().save(_REPORT)
        LOG.touch()
        self._heartbeat = Heartbeat(_REPORT)

    @property
    def pid(self) -> int | None:
        child = self._child
        return child.pid if child else None

    def state(self) -> ControllerState:
        child = self._child
        if child is None:
            return "stopped" if self._options.has_controller else "none"
        state = child.state()
        if state == "running" and self.silence() > Heartbeat.HUNG_AFTER:
            return "hung"
        return "crashed" if state == "dead" else state

    def silence(self) -> float:
        """The seconds since a user's controller, once connected to, last showed a sign of life."""
        if self._options.has_other_controller and self.report().phase is Phase.IDLE:
            return min(self._heartbeat.age(), self.report_age())
        return 0.0

    def has_lost_gateway(self) -> bool:
        if not (self._options.outside_controller or self._options.publish):
            return False
        link = select.poll()
        link.register(self._to_gateway, select.POLLHUP)
        return bool(link.poll(0))

    def report(self) -> ControllerReport:
        """The controller's own account, or its last one while it is down."""
        report = ControllerReport.load(_REPORT)
        self._errors.merge(report.errors)
        return report

    def allow_for(self, hop_time: float) -> None:
        """Tell the controller, and any that follows it, how slow the cables are now."""
        draft = _HOP_TIME.with_suffix(".new")
        draft.write_text(str(hop_time))
        draft.replace(_HOP_TIME)

    def report_age(self) -> float:
        return time.time() - _REPORT.stat().st_mtime

    def read_log(self, offset: int) -> tuple[bytes, int]:
        with LOG.open("rb") as log:
            if offset <= LOG.stat().st_size:  # or else the log has been started afresh
                log.seek(offset)
            return log.read(), log.tell()

    def start(self) -> None:
        with self._lock:
            if self._child:
                self._child.resume()
            if self.state() == "hung":
                self.kill()
            if self.state() in ("stopped", "crashed"):
                self._heartbeat.beat()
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
            if self._options.outside_controller:
                descriptors = [listener.fileno(), self._to_gateway.fileno()]
                arguments = [_TUNNEL, *map(str, descriptors), str(_FABRIC), str(_REPORT)]
            else:
                descriptors = [listener.fileno()]
                arguments = [*self._launch_arguments(), f"--listener={listener.fileno()}"]
            process = subprocess.Popen(
                [sys.executable, "-u", "-m", *arguments],
                cwd=machine.NEUTRAL_FOLDER,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=descriptors,
                start_new_session=True,
            )
        process.returncode = 0  # `Child` waits for it, so `subprocess` must not
        _favour(process.pid)
        return process.pid

    def _launch_arguments(self) -> list[str]:
        options = self._options
        apps = [*options.app, _ROLL_CALL] if options.app else [CELLRING_APP]
        settings = {
            "fabric_file": _FABRIC,
            "policy_file": _POLICY,
            "report_file": _REPORT,
            "has_bfd": bool(options.bfd),
            "hop_time_file": _HOP_TIME,
        }
        arguments = [
            "cellring.controller.openflow.launch",
            *(f"{name}={value}" for name, value in settings.items()),
            *(f"--app={app}" for app in apps),
            f"--framework={options.framework}",
            f"--folder={self._folder}",
        ]
        if options.app_config:
            arguments.append(f"--config-file={options.app_config}")
        if options.user_flags:
            arguments.append(f"--user-flags={options.user_flags}")
        if options.observe_links:
            arguments.append("--observe-links")
        return arguments

    def _tell(self, fate: str) -> None:
        if fate.startswith("exited"):
            fate += f": {tracebacks.summary(LOG.read_text(errors='replace'))}"
        self._errors.add(f"the controller {fate}")


def _favour(pid: int) -> None:
    """A real controller has a machine to itself, and does not queue behind the bridges' daemons.

    Only root may do this. Linux may share the processor by session, so that is favoured too.
    """
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, _NICENESS)
        Path(f"/proc/{pid}/autogroup").write_text(str(_NICENESS))
