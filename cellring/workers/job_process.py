"""Does a task's jobs among copies of the user's files: `job_process TETHER < order > answer`.

A process of its own gives the jobs their own folder and modules, which a worker's threads share.
"""

import os
import pickle
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from cellring import parcel
from cellring.errors import CellringError


def main() -> None:
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # the user's code may print
    files, packed = pickle.load(sys.stdin.buffer)
    with answer, tempfile.TemporaryDirectory(prefix="cellring-") as root:
        tempfile.tempdir = root
        threading.Thread(target=_end_with, args=[int(sys.argv[1]), root], daemon=True).start()
        folder = files.lay_out(Path(root, "files"))
        os.chdir(folder)
        # A user's module may import those beside it.
        sys.path += [str(folder), *{str(each.parent) for each in Path(root).rglob("*.py")}]
        pickle.dump(_outcomes(packed), answer)


def _outcomes(packed: bytes) -> list[Any]:
    work, jobs = parcel.unpack(packed)
    outcomes = []
    for job in jobs:
        try:
            outcomes.append(work(job))
        except CellringError as error:
            outcomes.append(CellringError(str(error)))  # not every subclass can be unpickled
    return outcomes


def _end_with(tether: int, root: str) -> None:
    os.read(tether, 1)  # nothing is ever written, so this returns when the other end closes
    shutil.rmtree(root, ignore_errors=True)
    os._exit(1)  # a lab ends with the process that started it


if __name__ == "__main__":
    main()
