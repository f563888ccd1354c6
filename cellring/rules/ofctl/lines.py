"""The lines of a rules file, less what is not a rule."""

import re

_REPLY_HEADER = re.compile(r"(NXST|OFPST)_\w+ reply.*")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")  # from `ovs-ofctl --color`


def cleaned_lines(text: str) -> list[str]:
    r"""The lines as they are verified and as they are loaded.

    Comments and a dump's headers become blank, so that line numbers hold. Colour codes are removed.
    Any white space, such as the no-break spaces in text from a web page, becomes a plain space.

    >>> cleaned_lines("# mine\nin_port=1 \t actions=2  # out")
    ['', 'in_port=1 actions=2']
    """
    lines = []
    for line in text.splitlines():
        line = _COLOUR_CODE.sub("", line)
        rule = _REPLY_HEADER.sub("", line.partition("#")[0])
        lines.append(" ".join(rule.split()))
    return lines
