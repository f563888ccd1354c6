"""Where in a rule an action stands, and what Open vSwitch therefore allows it to do."""

from dataclasses import dataclass
from enum import Enum

from cellring.rules.ofctl.prerequisites import Guarantees, match_that_guarantees
from cellring.rules.ofctl.words import PortNames

ANY_VLAN_FIELD = "vlan_pcp"
"""A field that exists exactly when there is a tag."""


class Place(Enum):
    """Where a list of actions stands."""

    FLOW = "a flow"
    ACTION_SET = "write_actions"
    BUCKET = "a bucket"
    CLONE = "clone"


@dataclass
class ActionContext:
    """It is updated as a list of actions is read in order."""

    place: Place
    guarantees: Guarantees
    names: PortNames
    action: str = ""
    """The name of the action that is being read."""
    unmet_prerequisite: str | None = None
    """The first reason for which OpenFlow 1.3 would refuse the list."""

    def require(self, field: str) -> None:
        if not self.guarantees.has(field):
            self.note_unmet(
                f"{self.action} needs {match_that_guarantees(field)} in the match, "
                "or Open vSwitch refuses the flow under OpenFlow 1.3"
            )

    def require_outside_action_set(self, field: str) -> None:
        """For the prerequisites that Open vSwitch does not enforce within `write_actions`."""
        if self.place is not Place.ACTION_SET:
            self.require(field)

    def note_unmet(self, reason: str) -> None:
        self.unmet_prerequisite = self.unmet_prerequisite or reason

    def refuse_in_action_set(self) -> None:
        if self.place is Place.ACTION_SET:
            raise ValueError(f"this {self.action} action is not allowed in write_actions")
