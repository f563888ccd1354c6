"""For `restore all`: undoes what has happened to bridges and their daemons."""

import time

from cellring.lab.inside.control import ControllerProcess
from cellring.lab.inside.monitor import GONE, REWIRED, SILENT, UNPLUGGED, Monitor
from cellring.lab.inside.network import LabNetwork
from cellring.lab.inside.own_rules import OwnRules

NOTICE_LIMIT = 10.0  # seconds for the controller to notice that bridges have come or gone


def mend_bridges(
    network: LabNetwork, controller: ControllerProcess, own_rules: OwnRules | None, monitor: Monitor
) -> None:
    for vswitch in network.nodes_on:
        vswitch.revive()
    seen = monitor.snapshot(read_bridges=True)
    findings = dict(seen.findings)
    for server in findings.pop(UNPLUGGED, ()):
        network.plug_in_host(server)
    broken = {node for finding in (GONE, REWIRED, SILENT) for node in findings.get(finding, ())}
    amiss = {node for nodes in findings.values() for node in nodes}
    if own_rules:
        broken = amiss
    elif seen.controller != "running":
        amiss = set()  # the next controller reads every bridge as it connects
    else:
        amiss.update(seen.report.unreachable)

    for node in broken:
        bridge = network.bridges[node]
        bridge.vswitch.add(bridge.configuration())
        if own_rules:
            own_rules.load(node)
    for node in amiss - broken:
        bridge = network.bridges[node]
        bridge.vswitch.connect(bridge.name)  # the controller reads a bridge that connects

    # Until it has noticed, the lab would seem to have settled with its problems still there.
    deadline = time.monotonic() + NOTICE_LIMIT
    if amiss and seen.controller == "running":
        while controller.report() == seen.report and time.monotonic() < deadline:
            time.sleep(0.01)
        # Its report may have changed for another reason, so see that ours has done the mending.
        while network.options.is_ours and time.monotonic() < deadline:
            if not monitor.snapshot(read_bridges=True).findings:
                break
            time.sleep(0.05)
