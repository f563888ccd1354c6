"""Measurements of a running network. Each is a list of samples."""

import json
import os
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from cellring.lab import machine
from cellring.lab.api import Lab
from cellring.traffic.analysis import Analysis, Period
from cellring.traffic.endpoints import Endpoints
from cellring.traffic.streams import Stream, Streams
from scripts.benchmarks.ping_and_tcp import ping_times, tcp_rates
from scripts.benchmarks.subjects import SUBJECTS, Subject, farthest_pair
from scripts.benchmarks.timing import timed

Samples = dict[str, list[float]]

ROOT = Path(__file__).parents[2]
CUTS = 20
GENTLE_RATE, GENTLE_CUTS = 100, 5  # what an emulated machine can manage
FREEING = 10  # seconds for the kernel to free the last network's namespaces
SETTLE = 0.5  # seconds of calm around each cut


def measure(subject: str, spec: str, measurements: list[str]) -> Samples:
    """In a process of its own; for stock Mininet, also in namespaces of its own."""
    time.sleep(FREEING)
    private = machine.unshare_command() if subject.startswith("stock") else []
    command = [*private, sys.executable, "-m", __name__, subject, spec, *measurements]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    samples: Samples = json.loads(done.stdout)
    return samples


def in_checkout(checkout: Path, spec: str, trials: int = 0, *faults: str) -> Samples:
    """The time to start, and the loss to each kind of fault, with that checkout's cellring."""
    return run_with(checkout, "any_version.py", spec, str(trials), *faults)


def run_with(checkout: Path, script: str, *arguments: str) -> Samples:
    """Run a script of this folder with that checkout's cellring."""
    time.sleep(FREEING / 2)
    command = [sys.executable, "-B", str(Path(__file__).with_name(script)), *arguments]
    environment = {**os.environ, "PYTHONPATH": str(checkout)}
    samples: Samples = json.loads(subprocess.check_output(command, env=environment))
    return samples


def ping(subject: Subject) -> Samples:
    source, target = farthest_pair(subject.fabric)
    return {"ping": ping_times(partial(subject.command, source), subject.fabric.ip(target))}


def tcp(subject: Subject) -> Samples:
    source, target = farthest_pair(subject.fabric)
    on_source, on_target = partial(subject.command, source), partial(subject.command, target)
    return {"tcp": tcp_rates(on_source, on_target, subject.fabric.ip(target))}


def all_pairs(subject: Subject) -> Samples:
    runs = 5 if subject.fabric.servers < 100 else 1
    return {"all_pairs": [timed(lambda: _require(subject.check_all_pairs())) for _ in range(runs)]}


def loss(subject: Subject, rate: int = 1_000, cuts: int = CUTS) -> Samples:
    """Cut a random cable under a stream between a random pair, and count what is lost."""
    chance, everyone = random.Random(1), range(subject.fabric.servers)
    lost: list[float] = []
    for _ in range(cuts):
        source, target = chance.sample(everyone, 2)
        cable = chance.choice(subject.cables_on_route(source, target))
        with Streams(subject, [Stream(source, target, rate=rate)]) as streams:
            time.sleep(SETTLE)
            cut_at = subject.set_cable(cable, up=False)
            time.sleep(SETTLE)
            subject.repaired_after(cut_at)
            time.sleep(SETTLE)
        analysis = Analysis(streams.recordings[0], [Period(0, [everyone])])
        lost.append(analysis.tally().lost)
        subject.repaired_after(subject.set_cable(cable, up=True))
    return {"loss": lost}


def gentle_loss(subject: Subject) -> Samples:
    return loss(subject, GENTLE_RATE, GENTLE_CUTS)


def down(subject: Subject) -> Samples:
    return {"down": [timed(subject.down)]}


def repair(subject: Subject) -> Samples:
    times = []
    for cable in random.Random(2).sample(subject.fabric.cables, CUTS // 2):
        for up in (False, True):
            changed_at = subject.set_cable(cable, up)
            time.sleep(SETTLE)
            times.append(1000 * (subject.repaired_after(changed_at) - changed_at))
    return {"repair": times[::2]}


def idle(subject: Subject) -> Samples:
    """Counts the whole machine, so nothing else should be running."""

    def busy_seconds() -> float:
        user, nice, system, _idle, _wait, hard, soft = Path("/proc/stat").read_text().split()[1:8]
        return sum(map(int, (user, nice, system, hard, soft))) / os.sysconf("SC_CLK_TCK")

    time.sleep(5)
    before = busy_seconds()
    time.sleep(10)
    return {"idle": [(busy_seconds() - before) / 10]}


def last_to_hear(spec: str, mode: str) -> list[float]:
    delays = []
    with Lab(spec, broadcast=mode) as lab:
        origins = range(0, lab.fabric.servers, lab.fabric.servers // 5)
        with Endpoints(lab, origins, range(lab.fabric.servers)) as endpoints:
            for origin in [*origins] * 3:
                endpoints.send(origin, None, 0, 0, 64)
                time.sleep(SETTLE)
                arrivals = list(endpoints.receive(0))
                _require(len(arrivals) == lab.fabric.servers - 1)
                delays.append(1000 * max(arrival.delay for arrival in arrivals))
    return delays


def _require(passed: bool) -> None:
    if not passed:
        raise RuntimeError("packets were lost on an undamaged network")


def main() -> None:
    name, spec, *measurements = sys.argv[1:]
    subject = SUBJECTS[name](spec)
    samples = {"up": [timed(subject.up)]}
    subject.program()
    for measurement in measurements:
        samples |= globals()[measurement](subject)
    if "down" in samples:
        samples["up_and_down"] = [samples["up"][0] + samples["down"][0]]
    print(json.dumps(samples))


if __name__ == "__main__":
    main()
