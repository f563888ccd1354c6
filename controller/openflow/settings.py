"""The [cellring] section of a Ryu configuration."""

import pickle
from pathlib import Path

from cellring.controller.openflow.framework import cfg
from cellring.controller.planning.policy import Policy
from cellring.errors import InputError
from cellring.options import declared
from cellring.parcel import unpack
from cellring.topologies import Fabric, parse_spec


def _register() -> None:
    options = [
        cfg.StrOpt("topology", help="the fabric's SPEC, such as dcell,4,1"),
        cfg.FloatOpt("hop-time", default=0, help="the most seconds that slow cables add to a hop"),
        cfg.StrOpt("hop-time-file", help="how a lab passes its hop time, which can change"),
        cfg.StrOpt("fabric-file", help="how a lab passes its fabric, in place of topology"),
        cfg.StrOpt("policy-file", help="how a lab passes its routing, broadcast and protection"),
        cfg.BoolOpt("has-bfd", default=False, help="whether the lab runs BFD on its cables"),
        cfg.StrOpt("report-file", help="where a lab reads how the controller is doing"),
    ]
    for name in declared(Policy):
        default = getattr(Policy, name)
        kind = cfg.BoolOpt if isinstance(default, bool) else cfg.StrOpt
        options.append(kind(name, default=default, help="as for `cellring up`"))
    cfg.CONF.register_opts(options, group="cellring")


_register()
SETTINGS = cfg.CONF.cellring


def configured_fabric() -> Fabric:
    if SETTINGS.fabric_file:
        fabric: Fabric = unpack(Path(SETTINGS.fabric_file).read_bytes())
        return fabric
    if not SETTINGS.topology:
        raise InputError("no fabric given: set topology under [cellring] in the config file")
    return parse_spec(SETTINGS.topology)


def current_hop_time() -> float:
    if SETTINGS.hop_time_file:
        return float(Path(SETTINGS.hop_time_file).read_bytes())
    return float(SETTINGS.hop_time)


def configured_policy() -> Policy:
    if SETTINGS.policy_file:
        policy: Policy = pickle.loads(Path(SETTINGS.policy_file).read_bytes())
        return policy
    return Policy(**{name: SETTINGS[name] for name in declared(Policy)})
