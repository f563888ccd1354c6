"""Lets programs in a lab find hosts by name, and keeps them from waiting for DNS."""

import re
from pathlib import Path

from cellring.lab.inside.namespaces import RUN, run
from cellring.topologies import Fabric

_HOSTS, _RESOLVER = Path("/etc/hosts"), Path("/etc/resolv.conf")
_HOST_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]*")


def name_hosts(fabric: Fabric) -> None:
    lines = ["127.0.0.1 localhost", "::1 localhost"]
    for server in range(fabric.servers):
        names = dict.fromkeys([fabric.host(server), fabric.name(server), fabric.label(server)])
        lines.append(" ".join([fabric.ip(server), *filter(_HOST_NAME.fullmatch, names)]))
    _cover(_HOSTS, "\n".join(lines) + "\n")
    _cover(_RESOLVER, "nameserver 127.0.0.1\n")  # where a lookup is refused at once


def _cover(file: Path, text: str) -> None:
    """Only the lab sees the new text, since its mounts are its own."""
    if file.exists():
        ours = RUN / file.name
        ours.write_text(text)
        run("mount", "--bind", str(ours), str(file))
