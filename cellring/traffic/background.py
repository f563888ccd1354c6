"""Tells steady, scattered loss, such as congestion causes, from the outage of a fault.

A fault loses every packet until it is routed round, which makes one run of losses, or a few.
A full queue lets some packets through all the time, which makes many short runs.
"""

import numpy as np

from cellring.traffic.runs import Flags, Numbers, Runs, Times

MANY_RUNS = 5  # in one period; a single fault does not cause so many
WELL_BEYOND = 4  # times the usual run
USUAL_QUANTILE = 0.75
BRIEF = 0.1  # seconds; a scheduler's pause can make a full queue drop everything for this long


def background_runs(runs: Runs, seconds: Times, period: Numbers, since_event: Times) -> Flags:
    """Which of a receiver's runs of losses are background.

    Args:
        seconds: how long each run lasted.
        period: the period in which each began, in order; 0 is the time before any event.
        since_event: the seconds to its start from the latest event that could have caused it.
    """
    packets = runs.packets
    usual = np.zeros(len(runs))
    periods, firsts, counts = np.unique(period, return_index=True, return_counts=True)
    for number, first, count in zip(periods, firsts, counts, strict=True):
        if count >= MANY_RUNS:
            own = slice(first, first + count)
            # What was usual before any event stays usual, even in a period too short to show it.
            affected = slice(None) if number == 0 else own
            usual[affected] = np.maximum(usual[affected], np.quantile(packets[own], USUAL_QUANTILE))
    is_usual = packets <= WELL_BEYOND * usual
    is_pause = (usual > 0) & (seconds < BRIEF) & (since_event > BRIEF)
    return is_usual | is_pause


def last_run_stands_out(runs: Runs, seconds: Times, period: Numbers) -> bool:
    """Whether the last run is too long to be chance, given the others of its period."""
    others = runs.packets[:-1][period[:-1] == period[-1]]
    return bool(seconds[-1] >= BRIEF and runs.packets[-1] > WELL_BEYOND * others.max(initial=1))
