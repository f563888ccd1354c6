"""A real Open vSwitch bridge with dummy ports, to ask how it reads and runs rules.

It has a private daemon, makes no network devices, and starts in a fraction of a second.
"""

import json
import os
import re
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cellring.rules.ofctl.parse import parse_listing
from tests.helpers import wait_until

PORTS = (1, 2, 3, 4)


class DummyBridge:
    """Bridge s0, with the ports that it has in hypercube,3."""

    def __init__(self, folder, cleanup):
        places = ("OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR")
        self._environment = os.environ | dict.fromkeys(places, str(folder))
        self._cleanup = cleanup
        self._run("ovsdb-tool", "create", folder / "conf.db")
        self._start("ovsdb-server", folder / "conf.db", "--remote=punix:db.sock")
        wait_until((folder / "db.sock").exists)
        dummy = ("--enable-dummy=override", "--disable-system", "--disable-system-route")
        self._start("ovs-vswitchd", *dummy, f"--unixctl={folder}/control")
        setup = "add-br s0 -- set Bridge s0 fail_mode=secure"
        for port in PORTS:
            setup += f" -- add-port s0 s0-eth{port}"
            setup += f" -- set Interface s0-eth{port} type=dummy ofport_request={port}"
        self._run("ovs-vsctl", "--retry", *setup.split())
        self._control = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        self._control.settimeout(60)
        self._control.connect(f"{folder}/control")
        listed = re.findall(r"port (\d+): s0-eth(\d+)", self.appctl("dpctl/show"))
        self.by_datapath_port = {datapath_port: int(port) for datapath_port, port in listed}

    def ofctl(self, command, *arguments, version="OpenFlow13", **options):
        return self._run("ovs-ofctl", "-O", version, command, "s0", *arguments, **options)

    def appctl(self, command, *arguments):
        """What `ovs-appctl` does, without starting a process each time."""
        self._control.sendall(
            json.dumps({"id": 0, "method": command, "params": arguments}).encode()
        )
        received, reply = b"", None
        while reply is None:
            more = self._control.recv(1 << 16)
            assert more, "ovs-vswitchd has ended"
            received += more
            with suppress(json.JSONDecodeError):
                reply = json.loads(received)
        assert reply["error"] is None, reply["error"]
        return reply["result"]

    def load(self, flows, groups=""):
        """Replace the rules as a lab loads them. Returns the complaint, if they are refused."""
        self.ofctl("del-flows")  # first: Open vSwitch 3.1 aborts if a flow loses two groups
        self.ofctl("del-groups")
        for command, text in (("add-groups", groups), ("add-flows", flows)):
            done = self.ofctl(command, "-", input=text, check=False)
            if done.returncode:
                return done.stderr
        return None

    def listing(self, *dump_options):
        flows = self.ofctl("dump-flows", *dump_options).stdout
        return parse_listing("s0", flows, self.ofctl("dump-groups", *dump_options).stdout)

    def _run(self, *command, check=True, **options):
        done = subprocess.run(
            command, env=self._environment, capture_output=True, text=True, timeout=60, **options
        )
        assert not (check and done.returncode), done.stderr
        return done

    def _start(self, *command):
        daemon = subprocess.Popen(
            [*command, "-vsyslog:off", "-vconsole:err"], env=self._environment
        )
        self._cleanup.callback(daemon.wait)
        self._cleanup.callback(daemon.kill)


@contextmanager
def dummy_bridge():
    with ExitStack() as cleanup:
        # pytest's own folders can have paths too long for a Unix socket.
        folder = cleanup.enter_context(tempfile.TemporaryDirectory())
        yield DummyBridge(Path(folder), cleanup)
