"""Records what a round's traffic costs the machine."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cellring.drills.machine_limits import MachineUse
from cellring.drills.record import RoundRecord
from cellring.errors import LabError
from cellring.lab.api import Lab
from cellring.traffic.processor import ProcessorWatch

_OWN_PROCESS = "the drill"


@contextmanager
def watching_machine(lab: Lab, record: RoundRecord, use: MachineUse) -> Iterator[None]:
    """Add what happens within the block, in which the round runs, to `use`."""
    before, own_before = lab.strain(), time.process_time()
    try:
        with ProcessorWatch(use.busy):
            yield
    finally:
        spent = {_OWN_PROCESS: time.process_time() - own_before}
        if record.ended_at is not None:
            use.seconds += record.ended_at - record.started_at
        with suppress(LabError):  # a lab that has ended is reported by whatever met it first
            for name, strain in lab.strain().items():
                spent[name] = strain.processor_seconds - before[name].processor_seconds
                use.dropped += max(0, strain.dropped - before[name].dropped)
        for name, seconds in spent.items():
            use.process_seconds[name] = use.process_seconds.get(name, 0.0) + seconds
