"""The lines of a rules file, less what is not a rule."""

import re

_REPLY_HEADER = re.compile(r"(NXST|OFPST)_\w+ reply.*")


def cleaned_lines(text: str) -> list[str]:
    r"""The lines as they are verified and as they are loaded.

    Comments and a dump's headers become blank, so that line numbers hold. Any kind of white space,
    such as the no-break spaces in text copied from a web page, becomes a plain space.

    >>> cleaned_lines("# mine\nin_port=1 \t actions=2  # out")
    ['', 'in_port=1 actions=2']
    """
    lines = []
    for line in text.splitlines():
        rule = _REPLY_HEADER.sub("", line.partition("#")[0])
        lines.append(" ".join(rule.split()))
    return lines
