"""What particular families add to the result of `cellring info`."""

from typing import Literal, TypedDict


class FamilyFacts(TypedDict, total=False):
    blocks: list[str]
    """The labels of a partial DCell's DCell_1s, in the order of deployment."""
    kc_connected: int
    """The largest c for which a partial DCell is K_c-connected."""


class FamilyServerFacts(TypedDict, total=False):
    """A processor of a bus-based hypercube has these."""

    state: Literal["high", "low"]
    host_bus: str
    guest_buses: list[str]
