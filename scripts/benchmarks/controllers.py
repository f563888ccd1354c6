"""Four controllers under one drill: `python -m scripts.benchmarks.controllers [RUNS]`."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import cellring
from cellring.drills import planning
from cellring.topologies import Fabric
from cellring.topologies.model.fabric import HOST_PORT

SPEC = "hypercube,3"
FAUCET = "faucet==1.10.12"
SHORTEST_PATH = Path(__file__).parents[2] / "examples/shortest_path_app.py"

Options = dict[str, Any]


class Run(NamedTuple):
    start_up_s: float
    cut_ms: float
    dead_server_ms: float
    failures: list[str]


def one_run(controller: AbstractContextManager[Options]) -> Run:
    """Start-up runs from before the controller starts until traffic flows."""
    began = time.monotonic()
    steps: dict[str, float] = {}

    def note(step: str) -> None:
        steps[step] = time.monotonic() - began

    with controller as options:
        result = cellring.drill(SPEC, progress=note, **options)
    cut, _, dead_server = (event["traffic"][0]["outage_ms"] for event in result["events"])
    return Run(steps["checking delivery before the faults"], cut, dead_server, result["failures"])


@contextmanager
def faucet(environment: Path) -> Iterator[Options]:
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        port, metrics_port = one.getsockname()[1], two.getsockname()[1]
    config = environment / "faucet.yaml"
    config.write_text(json.dumps(_stack(cellring.fabric(SPEC))))  # JSON is YAML too
    settings = {
        "PATH": f"{environment}/bin:{os.environ['PATH']}",
        "FAUCET_CONFIG": str(config),
        "FAUCET_LOG": str(environment / "faucet.log"),
        "FAUCET_EXCEPTION_LOG": str(environment / "exceptions.log"),
        "FAUCET_PROMETHEUS_ADDR": "127.0.0.1",
        "FAUCET_PROMETHEUS_PORT": str(metrics_port),
    }
    command = ["faucet", "--ryu-ofp-listen-host=127.0.0.1", f"--ryu-ofp-tcp-listen-port={port}"]
    with subprocess.Popen(command, env=os.environ | settings, stderr=subprocess.DEVNULL) as process:
        try:
            while not _is_listening(port):
                if process.poll() is not None:
                    raise RuntimeError("Faucet did not start")
                time.sleep(0.05)
            yield {"controller": f"127.0.0.1:{port}"}
        finally:
            process.kill()


def _stack(fabric: Fabric) -> dict[str, Any]:
    """One VLAN over one stack, with a spare root.

    Faucet sends LLDP every 5 s at best, and finds a cut only by missing some. Two is the fewest
    that its jitter allows.
    """
    bridges: dict[str, dict[str, Any]] = {}
    for node in fabric.nodes:
        interfaces: dict[str, Any] = {str(HOST_PORT): {"number": HOST_PORT, "native_vlan": "hosts"}}
        for port, far in fabric.ports(node).items():
            far_end = {"dp": fabric.bridge(far), "port": fabric.port(far, node)}
            interfaces[str(port)] = {"number": port, "stack": far_end, "max_lldp_lost": 2}
        bridges[fabric.bridge(node)] = {
            "dp_id": fabric.dpid(node),
            "hardware": "Open vSwitch",
            "lldp_beacon": {"send_interval": 5, "max_per_interval": len(interfaces)},
            "interfaces": interfaces,
        }
    for priority, root in enumerate(("s0", "s1"), 1):
        bridges[root]["stack"] = {"priority": priority}
    return {"vlans": {"hosts": {"vid": 100}}, "dps": bridges}


def _is_listening(port: int) -> bool:
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


def _summary(samples: list[float], digits: int) -> str:
    middle, least, most = (f"{pick(samples):,.{digits}f}" for pick in (median, min, max))
    return f"{middle} ({least} to {most})" if len(samples) > 1 else middle


def main(run_count: int = 3) -> None:
    # cellring's own controller is usually drilled harder than the others.
    planning.UDP_RATE = planning.OTHERS_UDP_RATE
    planning.BROADCAST_RATE = planning.OTHERS_BROADCAST_RATE
    with tempfile.TemporaryDirectory() as name:
        environment = Path(name)
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", FAUCET], check=True)
        controllers: dict[str, Callable[[], AbstractContextManager[Options]]] = {
            "cellring": lambda: nullcontext({}),
            "Reactive shortest path": lambda: nullcontext(
                {"app": SHORTEST_PATH, "observe_links": True}
            ),
            "Faucet's stacking": lambda: faucet(environment),
            "Ryu's spanning tree": lambda: nullcontext({"app": "ryu.app.simple_switch_stp_13"}),
        }
        print("| Controller | Start-up, s | Outage after a cut, ms | After a dead server, ms |")
        print("|---|---|---|---|")
        for title, controller in controllers.items():
            runs = [one_run(controller()) for _ in range(run_count)]
            cells = (
                _summary([run.start_up_s for run in runs], 1),
                _summary([run.cut_ms for run in runs], 0),
                _summary([run.dead_server_ms for run in runs], 0),
            )
            print(f"| {title} | {' | '.join(cells)} |", flush=True)
            for failure in (failure for run in runs for failure in run.failures):
                print(f"{title}: {failure}", file=sys.stderr)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
