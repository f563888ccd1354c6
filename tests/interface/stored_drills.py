"""Drills' results from made-up recordings, so that reports can be tested with no lab."""

from array import array
from dataclasses import replace

from cellring.drills.planning import plan
from cellring.drills.record import AppliedEvent, Record, RoundRecord, Snapshot
from cellring.drills.results import result_of
from cellring.drills.setting import Setting
from cellring.lab.requests import Degradation, FaultRecord
from cellring.topologies import Network
from cellring.traffic.streams import Recording

NO_FAULTS = FaultRecord(frozenset(), frozenset(), False)


def played(folder, text, is_lost=lambda *_: False, interrupted=False, seen=(), **options):
    """The result of this drill file, whose streams are unicast and whose events name their targets.

    `is_lost` takes a stream's name, a packet's time and the round's number. Packets that have no
    path are lost anyway. After each number of events in `seen` there is a snapshot, with no ring.
    """
    (path := folder / "drill.yaml").write_text(text)
    origin = {"path": str(path), "overridden": list(options)}
    origin |= dict.fromkeys(("warm_up_s", "lab", "run_file"))
    scenario = replace(plan(str(path), False, Setting(None, options)), origin=origin)
    record, intact = Record(scenario.lab, interrupted=interrupted), Network(scenario.fabric)
    for number, each in enumerate(scenario.rounds, 1):
        events = list(_applied(each.events, scenario.fabric))
        recordings = []
        for stream in each.streams:
            packets = stream.packets
            times = [n / packets.rate for n in range(int((each.duration or 1) * packets.rate))]
            recordings.append(Recording(packets, array("d", times)))
            for sequence, time in enumerate(times):
                network = [intact, *(e.network for e in events if e.at <= time)][-1]
                has_path = any({packets.source, packets.target} <= {*p} for p in network.parts)
                if has_path and not is_lost(stream.name, time, number):
                    recordings[-1].sequences.append(sequence)
                    recordings[-1].receivers.append(packets.target)
                    recordings[-1].delays.append(0.001)
        record.rounds.append(
            RoundRecord(
                each, intact, faults=NO_FAULTS, started_at=0, recordings=recordings, events=events
            )
        )
        record.rounds[-1].snapshots = dict.fromkeys(seen, Snapshot(None, {}))
    return result_of(scenario, record)


def _applied(events, fabric):
    faults = NO_FAULTS
    for event in events:
        names = [name for name in event.targets if name not in ("all", "controller")]
        sites = {site for name in names for site in fabric.components(name)}
        if "all" in event.targets:
            faults = NO_FAULTS
        elif "controller" in event.targets:
            faults = faults._replace(controller_is_stopped=True)
        elif event.action == "restore":
            degraded = tuple(each for each in faults.degraded if each.site not in sites)
            faults = faults._replace(failed=faults.failed - sites, degraded=degraded)
        elif event.action == "degrade":
            added = [Degradation(site, event.settings) for site in sites]
            faults = faults._replace(degraded=(*faults.degraded, *added))
        elif event.silent:
            faults = faults._replace(silenced=faults.silenced | sites)
        else:
            faults = faults._replace(failed=faults.failed | sites)
        title = f"{event.action} {' '.join(event.targets)}" + (" (silent)" if event.silent else "")
        network = Network(fabric, fabric.cut_by(faults.components))
        servers = frozenset(each for each in faults.components if isinstance(each, int))
        yield AppliedEvent(title, event.at or 0.5, network, servers, faults)


def as_stored_before(result):
    """Without the keys that a stored result may lack."""
    old = {key: result[key] for key in result.keys() - {"origin", "expect", "expect_of_entry"}}
    for key in ("before_events", "events"):
        old[key] = [{k: each[k] for k in each.keys() - {"faults", "routes"}} for each in old[key]]
    return old
