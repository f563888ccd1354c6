"""The output of `dpctl dump-flows` and `dpctl dump-groups`, with a banner above each switch's."""

import re
from collections import defaultdict
from collections.abc import Collection

from cellring.errors import InputError
from cellring.rules.ofctl.lines import cleaned_lines
from cellring.rules.ofctl.parse import Listing, parse_dump

_BANNER = re.compile(r"(?m)^\s*(?:\w*net> *)?\*\*\* (\S+) -{3,}")
_PROMPT = re.compile(r"\w*net>")


def has_dumps(text: str) -> bool:
    return _BANNER.search(text) is not None


def read_dumps(text: str, file: str, bridges: Collection[str]) -> dict[str, Listing]:
    r"""The rules of each of these bridges.

    Raises:
        InputError: A bridge has no banner, a banner is for another bridge, the flows of one
            are dumped twice, or a line under a banner cannot be read.

    >>> len(read_dumps("*** s1 -----\n actions=NORMAL", "pasted.txt", ["s1"])["s1"].rules)
    1
    """
    flows: dict[str, dict[int, str]] = {}
    groups: dict[str, dict[int, str]] = defaultdict(dict)
    bridge, had_flows = None, False
    for number, line in enumerate(cleaned_lines(text), 1):
        if banner := _BANNER.match(line):
            bridge = banner[1]
            if bridge not in bridges:
                raise InputError(f"{file}:{number}: the network has no switch {bridge}")
            had_flows = bool(flows.setdefault(bridge, {}))
        elif _PROMPT.match(line) or _is_other_output(line):
            bridge = None
        elif bridge is None:
            if "actions=" in line and not _PROMPT.search(line):
                raise InputError(f"{file}:{number}: no `*** s1 ---` banner says whose rule this is")
        elif line.startswith("group_id="):
            groups[bridge][number] = line
        elif line:
            if had_flows:
                raise InputError(f"{file}:{number}: {bridge}'s flows are dumped twice: keep one")
            flows[bridge][number] = line
    for name in bridges:
        if name not in flows:
            raise InputError(
                f"{file} has no `*** {name} ---` banner: paste all of `dpctl dump-flows`"
            )
    return {name: parse_dump(name, file, flows[name], groups[name]) for name in bridges}


def _is_other_output(line: str) -> bool:
    """Mininet's own messages, and the output of `dump` or `net` with no prompt before it."""
    return line.startswith(("***", "<", "```")) or bool(re.match(r"(\S+) (lo:|\1-eth)", line))
