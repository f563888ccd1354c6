"""Fetches a page again and again, and fails if one fetch does: web_client.py URL SECONDS."""

import sys
import time
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

PATIENCE = 20.0  # seconds for one fetch, or for the server to start
PAUSE = 0.05


def fetch(url: str) -> bytes:
    # A proxy that the environment names would lie outside the lab.
    with build_opener(ProxyHandler({})).open(url, timeout=PATIENCE) as response:
        return bytes(response.read())


def first_fetch(url: str) -> bytes:
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return fetch(url)
        except URLError:
            if time.monotonic() > deadline:
                raise
            time.sleep(PAUSE)


def main(url: str, seconds: float) -> None:
    started = time.monotonic()
    page = first_fetch(url)
    while (began := time.monotonic()) < started + seconds:
        if fetch(url) != page:
            sys.exit("the page came back different")
        print(f"at {began - started:.2f} s: fetched in {1000 * (time.monotonic() - began):.0f} ms")
        time.sleep(PAUSE)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
