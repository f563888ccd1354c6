"""The fabric and lab options that a drill runs with: its own, or those of a lab that is up."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from cellring.errors import InputError
from cellring.lab.api import Lab
from cellring.lab.needs import MAX_SERVERS, within_reach
from cellring.lab.options import LabOptions
from cellring.options import options_from
from cellring.topologies import Fabric
from cellring.topologies.spec import Spec, as_fabric


class Setting(NamedTuple):
    running: Lab | None
    """The lab to use, if the drill is not to start its own."""
    overrides: Mapping[str, Any]
    """Lab options that take the place of a file's."""

    def fabric(self, spec: "Spec | None") -> Fabric:
        if spec is None:
            if self.running is None:
                raise InputError(
                    "`topology` is missing: give a SPEC, a drill file that has one, or --lab"
                )
            return self.running.fabric
        fabric = within_reach(as_fabric(spec))
        fabric.require_at_most(MAX_SERVERS, "a lab")
        if self.running and _outline(fabric) != _outline(self.running.fabric):
            raise InputError(
                f"the drill is for {fabric.spec}, "
                f"but lab {self.running.name} is {self.running.fabric.spec}"
            )
        return fabric

    def require_same_cables(self, fabric: Fabric) -> None:
        if self.running and fabric.cable_settings != self.running.fabric.cable_settings:
            raise InputError(
                f"lab {self.running.name} is already up with other settings for its cables: leave "
                "out `topology` and `cables`, or let the drill start its own lab"
            )

    def options(self, fabric: Fabric, from_file: Mapping[str, Any]) -> LabOptions:
        given = {**from_file, **self.overrides}
        if self.running is None:
            options = options_from(LabOptions, given)
            options.require_fit(fabric)
            return options
        actual = self.running.options
        if given.get("datapath") == "auto":  # whichever the lab has will do
            del given["datapath"]
        for name, value in given.items():
            if name not in vars(actual) or replace(actual, **{name: value}) != actual:
                raise InputError(
                    f"lab {self.running.name} is already up with another `{name}`: "
                    "leave that out, or let the drill start its own lab"
                )
        return actual


def _outline(fabric: Fabric) -> tuple[object, ...]:
    """What a drill and a running lab must agree on, for names to mean the same."""
    return fabric.cabling, fabric.names(fabric.nodes)
