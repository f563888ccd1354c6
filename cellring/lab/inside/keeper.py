"""Builds the lab, and answers each kind of request. Several may be under way at once."""

import os
import socket
import threading
import time
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from cellring import parcel
from cellring.controller.report import ControllerReport, Phase
from cellring.errors import InputError
from cellring.lab import requests, shaping
from cellring.lab.fault_names import Site, sites_called
from cellring.lab.inside import namespaces, processes
from cellring.lab.inside.control import ControllerProcess
from cellring.lab.inside.errors import ErrorLog
from cellring.lab.inside.faults import Faults
from cellring.lab.inside.host_names import name_hosts
from cellring.lab.inside.mending import mend_bridges
from cellring.lab.inside.monitor import Monitor
from cellring.lab.inside.network import LabNetwork, Progress, in_parallel
from cellring.lab.inside.nodes import LabBridge
from cellring.lab.inside.offload import Offload
from cellring.lab.inside.own_rules import OwnRules
from cellring.lab.inside.shaper import Shaper
from cellring.lab.inside.strain import strain_of
from cellring.lab.inside.vswitch import VSwitch
from cellring.lab.requests import CONTROLLER, EVERYTHING, Description, Request
from cellring.topologies import Fabric
from cellring.topologies.model.cable_settings import CableSettings

HURRY_EVERY, HURRY_FEW_EVERY, HOLD_DOWN_EVERY = 0.25, 0.1, 0.02  # seconds
FEW_BRIDGES = 100


class Keeper:
    def __init__(
        self, description: Description, to_gateway: socket.socket, progress: Progress
    ) -> None:
        os.chdir(description.folder)
        self._description = description
        self._options = options = description.options
        self._fabric: Fabric = parcel.unpack(description.packed_fabric)
        self.prompt_wanted = threading.Event()
        errors = ErrorLog()

        namespaces.furnish_lab()
        name_hosts(self._fabric)
        processes.adopt_daemons()
        hop_time = shaping.hop_time(
            self._fabric.settings_in_use(options.cable_settings), options.mtu
        )
        self._controller = ControllerProcess(description, hop_time, to_gateway, errors)
        self._controller.start()  # it compiles while the network is built
        self.network = LabNetwork(self._fabric, options, errors)
        self.network.assemble(progress, description.neighbour_limit)
        self._own_rules = None
        if options.rules:
            self._own_rules = OwnRules(self.network, Path(options.rules), progress)
        self._offload = Offload(self.network)
        self._shaper = Shaper(self.network, self._offload, self._controller.allow_for)
        self._faults = Faults(self._fabric, self.network.interface, self._shaper)
        self._monitor = Monitor(
            self.network, self._controller, self._faults, self._own_rules, errors
        )
        if options.has_controller:
            threading.Thread(target=self._hurry_bridges, daemon=True).start()
        if options.has_other_controller:
            threading.Thread(target=self._hold_faults_down, daemon=True).start()

    def answer(self, request: Request[Any]) -> object:
        match request:
            case requests.Describe():
                return self._description
            case requests.GetBusyReport():
                report = self._controller.report()
                is_busy = self._controller.state() == "running" and report.phase is not Phase.IDLE
                return report if is_busy else None
            case requests.TakeSnapshot(read_bridges):
                return self._monitor.snapshot(read_bridges)
            case requests.DumpBridges(nodes):
                return self.network.dumps(nodes)
            case requests.GetFaults():
                return self._faults.record(self._controller.state() == "stopped")
            case requests.GetStrain():
                daemons = list(self.network.nodes_on)
                names = [daemon.namespace for daemon in daemons]
                read = partial(strain_of, datapath=self._options.datapath)
                return dict(zip(names, in_parallel(read, daemons), strict=True))
            case requests.ForgetCachedFlows():
                in_parallel(VSwitch.forget_cached_flows, list(self.network.nodes_on))
            case requests.GetCableSettings():
                return self._shaper.settings_in_use()
            case requests.GetCableLoad():
                return self.network.cable_load()
            case requests.Fail(names, silent):
                return self._fail(names, silent)
            case requests.Degrade(names, settings):
                return self._degrade(names, settings)
            case requests.Restore(names):
                return self._restore(names)
            case requests.GetCommandPrefix(node, folder):
                if self._is_controller(node):
                    return ["env", f"--chdir={folder}"]
                return self.network.node_called(node).entry(folder)
            case requests.OpenSocket(node, family, kind):
                return self._open_socket(node, family, kind)
            case requests.OpenControllerSocket():
                return socket.socket()
            case requests.ReadLog(offset):
                return self._controller.read_log(offset)
            case requests.FinishStart():
                self.network.apply_backoff()
            case requests.ShowPrompt():
                self.prompt_wanted.set()
        return None

    def _is_controller(self, node: str) -> bool:
        """The controller shares the keeper's own network namespace."""
        return node == CONTROLLER and self._fabric.labelled(CONTROLLER) is None

    def _open_socket(self, node: str, family: int, kind: int) -> socket.socket:
        if self._is_controller(node):
            return socket.socket(family, kind)
        owner = self.network.node_called(node)
        with namespaces.entered(owner.namespace):
            opened = socket.socket(family, kind)
        if family == socket.AF_PACKET and isinstance(owner, LabBridge):
            self._offload.inspect(owner.namespace)  # now, so that a capture holds no segment
        return opened

    def _fail(self, names: list[str], silent: bool) -> float:
        components = self._components(names)
        at = time.monotonic()
        if any(map(self._is_controller, names)):
            self._controller.kill()
        self._faults.fail(components, silent)
        return at

    def _degrade(self, names: list[str], settings: CableSettings) -> float:
        if any(map(self._is_controller, names)):
            raise InputError("only cables can be degraded, and the controller has none")
        sites = self._components(names)
        at = time.monotonic()
        self._faults.degrade(sites, settings)
        return at

    def _restore(self, names: list[str]) -> float:
        if EVERYTHING in names and self._fabric.labelled(EVERYTHING) is None:
            self._components([name for name in names if name != EVERYTHING])
            return self._restore_everything()
        components = self._components(names)
        at = time.monotonic()
        self._faults.restore(components)
        if any(map(self._is_controller, names)):
            self._controller.start()
        return at

    def _restore_everything(self) -> float:
        if self._controller.report().exception:
            self._controller.kill()
        mend_bridges(self.network, self._controller, self._own_rules, self._monitor)
        at = time.monotonic()
        self._controller.start()
        self._faults.restore([*self._fabric.nodes, *self._fabric.cables])
        return at

    def _components(self, names: list[str]) -> list[Site]:
        """All names are checked before any is acted on."""
        if any(map(self._is_controller, names)) and not self._options.has_controller:
            raise InputError("this lab has no controller")
        in_fabric = (name for name in names if not self._is_controller(name))
        return [each for name in in_fabric for each in sites_called(name, self._fabric)]

    def _hurry_bridges(self) -> None:
        """An idle daemon dozes between the steps of connecting, so wake those that are awaited."""
        while True:
            awaited: Collection[int] = ()
            if self._controller.state() == "running":
                report = self._controller.report()
                is_loading = report == ControllerReport()
                awaited = self._fabric.nodes if is_loading else report.unreachable
                self.network.wake(awaited)
            is_few = 0 < len(awaited) <= FEW_BRIDGES
            time.sleep(HURRY_FEW_EVERY if is_few else HURRY_EVERY)

    def _hold_faults_down(self) -> None:
        """OpenFlow lets a controller set a port up, as Ryu's spanning tree does, and so mend it."""
        while True:
            self._faults.hold_down()
            time.sleep(HOLD_DOWN_EVERY)
