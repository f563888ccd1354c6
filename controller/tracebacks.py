"""Says in one line what a user's app raised, and where."""

import re
import sysconfig
from pathlib import Path

_NOT_THE_USERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]))


def summary(log: str) -> str:
    """The log's last line, with the last place in the user's own code that its traceback names."""
    last_line = log.strip().rpartition("\n")[2]
    traceback = log.rpartition("Traceback (most recent call last)")[2]
    for file, line in reversed(re.findall(r'File "(/[^"]+)", line (\d+)', traceback)):
        if "-packages/" not in file and not file.startswith(_NOT_THE_USERS):
            return f"{last_line} ({Path(file).name}, line {line})"
    return last_line
