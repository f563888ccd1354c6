"""Ping and TCP between two servers.

As a program, it measures a userspace lab of whichever cellring is first on the path. That may be an
earlier release, so it uses only names that all of them make public.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import cellring

OnHost = Callable[..., list[str]]
"""Gives the command line that runs some words on one host."""


def ping_times(on_source: OnHost, address: str) -> list[float]:
    """In milliseconds."""
    said = subprocess.check_output(on_source("ping", "-c", "75", "-i", "0.1", address), text=True)
    return [float(each) for each in re.findall(r"time=([0-9.]+)", said)[5:]]  # those fill caches


def tcp_rates(on_source: OnHost, on_target: OnHost, address: str) -> list[float]:
    """In Mbit/s, for each second after the first."""
    serve = on_target("iperf3", "--server", "--one-off", "--forceflush")
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
        assert server.stdout
        server.stdout.readline()  # listening
        send = on_source("iperf3", "--json", "--time", "8", "--client", address)
        report = json.loads(subprocess.check_output(send))
    return [each["sum"]["bits_per_second"] / 1e6 for each in report["intervals"][1:]]


def main() -> None:
    spec, source, target = sys.argv[1:]
    with cellring.Lab(spec, datapath="user") as lab:
        on_source, on_target = partial(lab.command, source), partial(lab.command, target)
        pings = ping_times(on_source, lab.ip(target))
        rates = tcp_rates(on_source, on_target, lab.ip(target))
    print(json.dumps({"ping": pings, "tcp": rates}))


if __name__ == "__main__":
    main()
