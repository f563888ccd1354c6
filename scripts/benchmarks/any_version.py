"""Packets lost to a cut cable or a dead relay, in whichever cellring is first on the path.

This runs on earlier releases too, so it uses only names that all of them make public.
"""

import json
import random
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count, pairwise

import cellring

RATE = 1_000  # packets a second
CALM = 0.3  # seconds of traffic before a fault, and of silence that ends a count
PORT = 9


@contextmanager
def stream(lab: cellring.Lab, source: str, target: str) -> Iterator[set[bytes]]:
    """Send packets during the block. Afterwards, the set holds those that were lost."""
    lost: set[bytes] = set()
    arrived: set[bytes] = set()
    ending, address = threading.Event(), (lab.ip(target), PORT)
    lab.run(source, "ping", "-c1", lab.ip(target))
    with lab.socket(source) as sender, lab.socket(target) as receiver:
        receiver.bind(("", PORT))
        receiver.settimeout(CALM)

        def send() -> None:
            due = time.monotonic()
            for number in count():
                if ending.wait(max(0.0, due - time.monotonic())):
                    return
                packet = number.to_bytes(8, "big")
                lost.add(packet)
                sender.sendto(packet, address)
                due = max(due, time.monotonic() - 0.02) + 1 / RATE  # never a long burst

        def receive() -> None:
            while True:
                try:
                    arrived.add(receiver.recv(8))
                except TimeoutError:
                    if ending.is_set():
                        return

        threads = [threading.Thread(target=job) for job in (send, receive)]
        for thread in threads:
            thread.start()
        try:
            yield lost
        finally:
            ending.set()
            for thread in threads:
                thread.join()
    lost -= arrived


def lost_to(lab: cellring.Lab, kind: str, chance: random.Random) -> int:
    """Fail a random `cable` or `relay` under a stream between a random pair, then restore it."""
    route: list[str] = []
    while len(route) < 3:
        source, target = (f"h{each}" for each in chance.sample(range(lab.fabric.servers), 2))
        route = cellring.route(lab.fabric, source, target) or []
    nodes = lab.trace(source, target)["nodes"]
    choices = route[1:-1] if kind == "relay" else [f"{a}-{b}" for a, b in pairwise(nodes)]
    fault = chance.choice(choices)
    with stream(lab, source, target) as lost:
        time.sleep(CALM)
        failed_at = lab.fail(fault)
        time.sleep(CALM)
        while not any(each["confirmed_at"] > failed_at for each in lab.status()["repairs"]):
            time.sleep(CALM)
        time.sleep(CALM)
    lab.restore(fault)
    lab.wait_converged()
    return len(lost)


def main() -> None:
    spec, trials, *kinds = sys.argv[1:]
    began = time.monotonic()
    with cellring.Lab(spec, datapath="user") as lab:
        samples = {"up": [time.monotonic() - began]}
        for kind in kinds:
            chance = random.Random(1)
            samples[kind] = [lost_to(lab, kind, chance) for _ in range(int(trials))]
    print(json.dumps(samples))


if __name__ == "__main__":
    main()
