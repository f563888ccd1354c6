"""A lab as its user's process sees it. That process never changes namespace."""

import codecs
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict
from uuid import uuid4

from cellring import parcel
from cellring.errors import InputError, LabError, listed, require_name
from cellring.lab import machine, needs, requests
from cellring.lab.apps import framework_for
from cellring.lab.client import Client, LabEndedError
from cellring.lab.datapath import with_datapath_chosen
from cellring.lab.options import LabOptions
from cellring.lab.spawn import LabProcess, Progress
from cellring.lab.starting import await_controller, busy_report
from cellring.lab.status import Status, status_of
from cellring.options import options_from
from cellring.topologies import Fabric, Network
from cellring.topologies.cable_list import CableEntry, with_cables
from cellring.topologies.model.cable_settings import CableSettings
from cellring.topologies.spec import Spec, as_fabric

if TYPE_CHECKING:
    from cellring.lab.inspection import LabVerdict
    from cellring.traffic.checks import CheckResult
    from cellring.verifier.intent_entries import GivenIntent
    from cellring.verifier.results import Trace

Socket = socket.socket  # within the class, `socket` is a method

POLL = 0.02
CHECK_WARM_UP = 5.0  # seconds

_RELAY = Path(__file__).with_name("relay.py")


class LabCheck(TypedDict):
    ok: bool
    checks: "list[CheckResult]"


class Lab:
    """A Mininet network and its controller, in namespaces of their own.

        with Lab("dcell,4,1") as lab:
            lab.fail("h0-h4")
            lab.wait_converged()
            lab.run("h0", "ping", "-c1", lab.ip("h4"))

    The lab ends with the block, or with this process.

    Args:
        spec: A SPEC such as `"dcell,4,1"`, a graph file, a NetworkX graph or a `Fabric`.
        name: What `cellring --lab` and `Lab.attach` know it by. By default a random one.
        cables: Settings for chosen cables, such as `[{"cables": "h0-h4", "loss": "1%"}]`.
        options: The fields of `LabOptions`.

    Raises:
        InputError: The spec, an option or a node's name is wrong.
        LabError: The machine cannot run the lab, or the lab cannot do as a method asks.
    """

    def __init__(
        self,
        spec: Spec,
        *,
        name: str | None = None,
        cables: Iterable[CableEntry] = (),
        **options: Any,
    ) -> None:
        self.name = name or f"lab-{uuid4().hex[:8]}"
        self.options = options_from(LabOptions, options)
        self._spec, self._cables = spec, list(cables)
        self._process: LabProcess | None = None
        self._client: Client | None = None

    @classmethod
    def attach(cls, name: str = "default") -> "Lab":
        """The lab that `cellring up` left running under this name."""
        client = Client(name)
        description = client.ask(requests.Describe())
        lab = cls(parcel.unpack(description.packed_fabric), name=description.name)
        lab.options, lab._client = description.options, client
        return lab

    @cached_property
    def fabric(self) -> Fabric:
        return with_cables(needs.within_reach(as_fabric(self._spec)), self._cables)

    def ip(self, server: str) -> str:
        return self.fabric.ip(self.fabric.server(server))

    # Life cycle

    def __enter__(self) -> "Lab":
        self.up()
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    def up(self, progress: Progress = lambda _: None, *, terminal: bool = False) -> Status:
        """Start the lab, and return its status once every bridge has confirmed its rules.

        Args:
            progress: Called with the name of each step.
            terminal: Let the lab use this process's terminal, which `prompt` needs.
        """
        self.options = replace(self.options, framework=framework_for(self.options))
        needs.require(self.fabric, self.options)
        self.options = with_datapath_chosen(self.options, self.fabric)
        description = requests.Description(
            self.name,
            parcel.pack(self.fabric),
            self.options,
            str(Path.cwd()),
            machine.neighbour_limit(),
        )
        if self.options.has_own_routing:  # so that its errors come before anything has started
            from cellring.controller.pipeline.compiler import Compiler

            Compiler(self.fabric, self.options.policy).compile()
        machine.raise_open_file_limit()
        self._process = LabProcess(self.name, self.options, terminal)
        try:
            self._process.build(description, progress)
            self._client = Client(self.name)
            status = self._await_rules(progress)
            self._client.ask(requests.FinishStart())
        except BaseException:
            self.down()
            raise
        return status

    def detach(self) -> None:
        """Leave the lab running after this process ends."""
        self._own_process.detach()

    def prompt(self) -> None:
        """Give the terminal to Mininet's prompt, until the user leaves it or the lab ends."""
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the prompt's
        try:
            self._keeper.ask(requests.ShowPrompt())
            self._own_process.wait()
        finally:
            signal.signal(signal.SIGINT, handler)

    def down(self) -> None:
        """End the lab, with every process, interface and namespace in it."""
        if self._client:
            self._client.end_lab()
        if self._process:
            self._process.close()
        self._client = self._process = None

    # Faults

    def fail(self, *names: str, silent: bool = False) -> float:
        """Cut cables, kill servers or switches, or kill the `controller`.

        Args:
            names: Such as `"h0-h4"`, `"h7"`, `"w0"`, the pattern `"4.*"` or `"controller"`.
                `"h0>h4"` drops only the frames from h0 to h4, and always silently.
            silent: Drop frames while the carrier stays up.

        Returns:
            The `time.monotonic()` of the fault.
        """
        request = requests.Fail(listed(names), silent)
        return self._keeper.ask(request)

    def degrade(
        self,
        *names: str,
        loss: float | str | None = None,
        bandwidth: float | str | None = None,
        delay: float | str | None = None,
    ) -> float:
        """Make cables lossy or slow until they are restored. The controller does not avoid them.

            lab.degrade("h0-h4", loss="5%", bandwidth="1Mbit")

        Args:
            names: Cables, or directions such as `"h0>h4"`. A server, switch or pattern stands for
                all its cables.
            loss, bandwidth, delay: Text with a unit; or percent, Mbit/s and seconds. Each that is
                given takes the place of the cable's own.

        Returns:
            The `time.monotonic()` of the change.

        Raises:
            InputError: A name or value is wrong, or no setting is given.
            LabError: The machine lacks netem for a delay, or nftables for a loss.
        """
        settings = CableSettings.checked({"loss": loss, "bandwidth": bandwidth, "delay": delay})
        if not settings.given():
            raise InputError("degrade needs a loss, a bandwidth or a delay")
        needs.require_for_cables([settings])
        return self._keeper.ask(requests.Degrade(listed(names), settings))

    def restore(self, *names: str) -> float:
        """Undo `fail` and `degrade`, and return the `time.monotonic()` of it.

        `"all"` mends every fault, and also undoes what was done by hand to the bridges.
        """
        return self._keeper.ask(requests.Restore(listed(names)))

    # Looking

    def faults(self) -> requests.FaultRecord:
        """What has been failed or degraded, and not yet restored."""
        return self._keeper.ask(requests.GetFaults())

    def status(self, *, read_bridges: bool = True) -> Status:
        """What `cellring status --json` prints.

        Args:
            read_bridges: False spares a large lab that work, but misses changes made by hand.
        """
        seen = self._keeper.ask(requests.TakeSnapshot(read_bridges))
        return status_of(seen, self.fabric, self.options, self.name, self._keeper.pid)

    def errors(self, since: float) -> list[str]:
        """What has gone wrong after this `time.monotonic()`. It reads every bridge afresh."""
        seen = self._keeper.ask(requests.TakeSnapshot(read_bridges=True))
        return [error.text for error in seen.errors if error.at > since]

    def wait_settled(self, timeout: float = 60.0) -> Status:
        """Wait until the controller has nothing left to do, whether or not all is well."""
        deadline = time.monotonic() + timeout
        while True:
            is_late = time.monotonic() > deadline
            # Only a whole status shows that another controller is waiting in vain.
            if is_late or not (self.options.is_ours and busy_report(self._keeper)):
                status = self.status()
                if status["settled"]:
                    return status
                if is_late:
                    reasons = "; ".join([*status["problems"], *status["errors"][-1:]])
                    raise LabError(f"lab {self.name} did not converge in {timeout:g} s: {reasons}")
            time.sleep(POLL if self.options.is_ours else 5 * POLL)

    def wait_converged(self, timeout: float = 60.0) -> Status:
        """Wait until the bridges hold exactly the rules for the faults that there are now.

        Raises:
            LabError: The time is up, or something is wrong that waiting will not mend.
        """
        status = self.wait_settled(timeout)
        if status["converged"]:
            return status
        remedy = "restore it first" if status["controller"] == "stopped" else "try `restore all`"
        if not self.options.controller and not self.options.rules:
            remedy = "load some rules first"
        problems = "; ".join(status["problems"])
        raise LabError(f"lab {self.name} will not converge ({problems}): {remedy}")

    def trace(self, source: str, target: str, *, packet: str = "icmp") -> "Trace":
        """The way of a packet through the rules that the bridges hold now, as for `trace`."""
        from cellring.lab import inspection  # the verifier is slow to load

        return inspection.trace(self._keeper, self.fabric, self.options, source, target, packet)

    def verify(
        self,
        failures: int = 0,
        only: Collection[str] = (),
        *,
        of: str = "cables",
        intent: "GivenIntent" = None,
        replay: bool = False,
    ) -> "LabVerdict":
        """What `cellring verify --lab NAME --json` prints.

        Args:
            replay: Also send each violation's example as a real packet, under its faults, and
                then restore the lab. The rest are as for `verify`.
        """
        from cellring.lab import inspection
        from cellring.lab.replay import replayed

        status = self.status(read_bridges=not self.options.is_ours)
        if not status["settled"] and not status["unreachable"]:
            self.wait_settled()  # bridges dumped in mid-update would not agree
        lab = self._keeper, self.fabric, self.options
        result, model = inspection.verify(*lab, failures, only, of, intent)
        if replay:
            for violation in result["violations"]:
                violation["replay"] = replayed(self, model, violation)
        return result

    def check(self, pairs: int | None = None) -> LabCheck:
        """Send a real packet for every connected pair, or a sample of `pairs`, and a broadcast."""
        from cellring.traffic.checks import check_delivery, pairs_within
        from cellring.traffic.warm_up import warm_up

        if pairs is not None and pairs < 1:
            raise InputError("a check needs at least one pair")
        machine.raise_open_file_limit()
        cut = self._keeper.ask(requests.TakeSnapshot(read_bridges=False)).cut
        parts = Network(self.fabric, cut).parts
        if self.options.has_other_controller:  # it may learn of hosts only from their ARP
            warm_up(self, parts, pairs_within(parts, pairs), limit=CHECK_WARM_UP)
        deliveries = check_delivery(self, parts, pairs)
        checks = [each.described(name, self.fabric) for name, each in deliveries.items()]
        return LabCheck(ok=all(each["ok"] for each in checks), checks=checks)

    def log(self) -> str:
        """What the controller or app has logged and printed."""
        return self._keeper.ask(requests.ReadLog(0))[0].decode(errors="replace")

    def follow_log(self) -> Iterator[str]:
        """The log so far, and then each new part as it is written, until the lab ends."""
        offset, decoder = 0, codecs.getincrementaldecoder("utf-8")("replace")
        with suppress(LabEndedError):
            while True:
                data, offset = self._keeper.ask(requests.ReadLog(offset))
                if data:
                    yield decoder.decode(data)
                time.sleep(5 * POLL)

    def dumps(self, nodes: Iterable[int]) -> list[tuple[str, str]]:
        """Each bridge's flows and groups, as `ovs-ofctl` prints them."""
        dumps = self._keeper.ask(requests.DumpBridges(list(nodes)))
        return [(dump.flows, dump.groups) for dump in dumps]

    def settings_in_use(self) -> set[CableSettings]:
        """All the different settings that cables have now, degraded ones included."""
        return self._keeper.ask(requests.GetCableSettings())

    def cable_load(self) -> dict[str, requests.Load]:
        """The frames and bytes that each cable has carried so far, both ways together."""
        return self._keeper.ask(requests.GetCableLoad())

    def strain(self) -> dict[str, requests.Strain]:
        """Each Open vSwitch daemon's processor time so far, and the frames that it has missed."""
        return self._keeper.ask(requests.GetStrain())

    def forget_cached_flows(self) -> None:
        """Empty Open vSwitch's caches, as `check` does when it ends.

        Every fault and new rule makes a daemon go over each flow that it has seen in the last
        ten seconds, so a burst of many short flows slows the next failover and repair.
        """
        self._keeper.ask(requests.ForgetCachedFlows())

    # Running things on its nodes

    def command(self, node: str, *arguments: str) -> list[str]:
        """The command line that runs `arguments` on a host, or beside a bridge.

        A signal to the process that it starts, such as `Popen.terminate`, reaches the command.
        """
        require_name(node)
        if not arguments or not all(isinstance(each, str | os.PathLike) for each in arguments):
            raise InputError('give a command word by word, like "ping", "-c1", "10.0.1.1"')
        into_node = self._keeper.ask(requests.GetCommandPrefix(node, str(Path.cwd())))
        relay = [sys.executable, "-I", "-S", str(_RELAY)]
        return [*machine.nsenter_command(self._keeper.pid), *relay, *into_node, *arguments]

    def run(
        self, node: str, *arguments: str, check: bool = True, **options: Any
    ) -> subprocess.CompletedProcess[str]:
        """Run a command on a node, to its end, and capture its output.

        Args:
            check: Raise `LabError` if its exit status is not 0.
            options: For `subprocess.run`, such as `timeout` or `input`.
        """
        command = self.command(node, *arguments)
        options = {"env": machine.environment(), **options}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        if check and done.returncode:
            said = (done.stderr or done.stdout).strip()
            raise LabError(f"{arguments[0]} on {node} exited with {done.returncode}: {said}")
        return done

    def socket(
        self, node: str, family: int = socket.AF_INET, kind: int = socket.SOCK_DGRAM
    ) -> Socket:
        """A socket on a host, or beside a bridge, for use in this process."""
        return self._keeper.ask(requests.OpenSocket(node, family, kind))

    @property
    def _keeper(self) -> Client:
        if self._client is None:
            raise LabError(f"lab {self.name} is not up: use it within `with Lab(...) as lab:`")
        return self._client

    @property
    def _own_process(self) -> LabProcess:
        if self._process is None:
            raise LabError(f"lab {self.name} was not started by this process")
        return self._process

    def _await_rules(self, progress: Progress) -> Status:
        has_finished = await_controller(self._keeper, self.options, progress)
        status = self.status(read_bridges=not self.options.is_ours)  # ours has just read them
        if has_finished and not status["settled"]:
            status = self.wait_settled()
        if not has_finished or status["controller"] not in ("running", "none"):
            clue = (status["errors"] or status["problems"] or ["it was too slow"])[-1]
            raise LabError(f"the controller of lab {self.name} failed to start: {clue}")
        return status
