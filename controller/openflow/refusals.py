"""Puts a bridge's OpenFlow error into words, for a controller that is not cellring's."""

import subprocess
from contextlib import suppress

MOST_EXPLAINED = 50  # each costs a process, and a faulty app can cause thousands
MAX_LENGTH = 300


class Refusals:
    def __init__(self) -> None:
        self._explained = 0

    def describe(self, bridge: str, error_message: bytes) -> str:
        """Open vSwitch names the error, and decodes the request that caused it."""
        explanation = "an OpenFlow error"
        if self._explained < MOST_EXPLAINED:
            self._explained += 1
            with suppress(OSError, subprocess.SubprocessError):
                command = ["ovs-ofctl", "ofp-print", error_message.hex()]
                printed = subprocess.run(command, capture_output=True, text=True, timeout=10)
                explanation = " ".join(printed.stdout.splitlines()[:2])[:MAX_LENGTH]
        return f"{bridge} refused a request: {explanation}"
