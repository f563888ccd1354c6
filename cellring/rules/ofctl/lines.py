"""The lines of a rules file, less what is not a rule."""

import re

_REPLY_HEADER = re.compile(r"(NXST|OFPST)_\w+ reply.*")


def cleaned_lines(text: str) -> list[str]:
    """Comments and a dump's headers become blank, so that line numbers hold."""
    return [_REPLY_HEADER.sub("", line.partition("#")[0]).strip() for line in text.splitlines()]
