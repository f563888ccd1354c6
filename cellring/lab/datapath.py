"""How a lab will forward, where its options leave that open."""

from dataclasses import replace

from cellring.lab import machine, needs, shaping
from cellring.lab.options import LabOptions
from cellring.topologies import Fabric


def chosen_datapath(asked: str = "auto") -> str:
    """`user` or `kernel`."""
    if asked != "auto":
        return asked
    return "user" if needs.kernel_datapath() else "kernel"


def with_datapath_chosen(options: LabOptions, fabric: Fabric) -> LabOptions:
    """The options with `datapath` and `offload` as the lab will really have them."""
    is_shaped = shaping.is_any_shaped(fabric.settings_in_use(options.cable_settings))
    # Other rules may count or meter frames, wrap them, or send them to their controller.
    offload = options.offload and options.is_ours and not is_shaped
    datapath = chosen_datapath(options.datapath)
    offload = offload and machine.can_afford_offload(fabric, datapath)
    return replace(options, datapath=datapath, offload=offload)
