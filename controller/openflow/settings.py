"""The [cellring] section of a Ryu configuration."""

import json
from collections.abc import Mapping
from pathlib import Path

from cellring.controller.openflow.framework import cfg
from cellring.controller.planning.policy import Policy

cfg.CONF.register_opts(
    [
        cfg.StrOpt("topology", help="the fabric's SPEC, such as dcell,4,1"),
        cfg.StrOpt("routing", default=Policy.routing, help="shortest, native or multipath"),
        cfg.StrOpt(
            "broadcast", default=Policy.broadcast, help="ring, rings=K, hierarchical or tree"
        ),
        cfg.BoolOpt("protection", default=Policy.protection, help="install detours"),
        cfg.StrOpt("status-file", help="a JSON file to keep up to date"),
    ],
    group="cellring",
)


def write_status(status: Mapping[str, object]) -> None:
    if name := cfg.CONF.cellring.status_file:
        draft = Path(f"{name}.new")  # so that a reader never sees half of it
        draft.write_text(json.dumps(status))
        draft.replace(name)
