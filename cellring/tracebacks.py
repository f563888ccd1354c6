"""Says in one line what a user's code raised, and where."""

import re
import sysconfig
from pathlib import Path

_NOT_THE_USERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parent))


def summary(log: str) -> str:
    """The log's last line, with the last place in the user's own code that its traceback names."""
    last_line = log.strip().rpartition("\n")[2]
    return last_line + users_place(log)


def users_place(log: str) -> str:
    """Such as ` (app.py, line 7)`, or nothing if the last traceback passed no code of theirs."""
    traceback = log.rpartition("Traceback (most recent call last)")[2]
    for file, line in reversed(re.findall(r'File "(/[^"]+)", line (\d+)', traceback)):
        if "-packages/" not in file and not file.startswith(_NOT_THE_USERS):
            return f" ({Path(file).name}, line {line})"
    return ""
