"""The process that calls a routing function.

It reads a `Job`, and writes a line of JSON for each step: null once the function has loaded, and
then each pair's paths. A string is an error, and is the last line. If a step overruns, the kernel
ends the process, so the number of lines tells which step it was.
"""

import json
import os
import pickle
import signal
import sys
from collections.abc import Iterator

from cellring.controller.own_routing import seeding
from cellring.controller.own_routing.answers import NotAPathError, paths_in
from cellring.controller.own_routing.asking import LOADING_LIMIT, Job
from cellring.errors import InputError
from cellring.user_code import blaming


def _steps(job: Job) -> Iterator[list[list[str]] | None]:
    signal.setitimer(signal.ITIMER_REAL, LOADING_LIMIT)
    seeding.replace_entropy()
    with blaming("loading it"):
        function = job.function.load()
    yield None
    for source, target in job.pairs:
        signal.setitimer(signal.ITIMER_REAL, job.call_limit)
        seeding.reseed(f"{source} {target}")
        with blaming("it"):
            try:
                paths = paths_in(function(job.graph, source, target), job.graph, source, target)
            except NotAPathError as what:
                raise InputError(f"it returned {what}") from None
        yield paths


def main() -> None:
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    job = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "w", buffering=1) as answers:
        os.dup2(2, 1)  # what the function prints is no answer
        try:
            for step in _steps(job):
                answers.write(json.dumps(step) + "\n")
        except InputError as error:
            answers.write(json.dumps(str(error)) + "\n")
    os._exit(0)  # the function may have left threads running


if __name__ == "__main__":
    main()
