"""A user's own rule files: loads them, and tells whether the bridges still hold them."""

from pathlib import Path

from cellring.errors import InputError, LabError
from cellring.lab.inside.namespaces import BULK_TIME_LIMIT
from cellring.lab.inside.network import LabNetwork, Progress, in_parallel
from cellring.rules import wire
from cellring.rules.folder import read_rule_files
from cellring.rules.ofctl.lines import cleaned_lines


class OwnRules:
    def __init__(self, network: LabNetwork, folder: Path, progress: Progress) -> None:
        self._bridges = network.bridges
        self._files = read_rule_files(network.fabric, folder)
        self._loaded: dict[int, frozenset[object]] = {}
        in_parallel(self.load, network.fabric.nodes, "loading rules", progress)

    def load(self, node: int) -> None:
        """Into an empty bridge."""
        bridge, (stem, flows, groups) = self._bridges[node], self._files[node]
        for kind, text in (("groups", groups), ("flows", flows)):
            lines = "\n".join(cleaned_lines(text))
            try:
                bridge.ofctl(f"add-{kind}", "-", feed=lines, time_limit=BULK_TIME_LIMIT)
            except LabError as error:
                # ovs-ofctl calls its input "-", and may go on with ":LINE:".
                said = str(error).rpartition("ovs-ofctl: ")[2].removeprefix("-")
                separator = "" if said.startswith(":") else ": "
                raise InputError(f"{stem}.{kind}{separator}{said}") from None
        self._loaded[node] = _lasting_rules(bridge.read_tables())

    def are_held(self, node: int, dump: wire.Dump) -> bool:
        if "learn" in self._files[node].flows.lower():  # such rules add more by themselves
            return _lasting_rules(dump) >= self._loaded[node]
        return _lasting_rules(dump) == self._loaded[node]


def _lasting_rules(dump: wire.Dump) -> frozenset[object]:
    flows = (flow for flow in dump.flows() if not flow.expires)
    return frozenset([*flows, *dump.groups()])
