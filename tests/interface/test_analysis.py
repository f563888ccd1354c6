from array import array

from cellring.traffic.analysis import Analysis, Period
from cellring.traffic.streams import Recording, Stream

TOGETHER, APART = [{0, 1, 2}], [{0, 1}, {2}]


def analysed(arrivals, periods=(), target=2, gap=0.001, overflows=0):
    """A thousand packets from server 0; `arrivals` are (receiver, sequence number)."""
    recording = Recording(Stream(0, target, 1000), array("d", (gap * n for n in range(1000))))
    recording.overflows = {2: overflows} if overflows else {}
    for receiver, sequence in arrivals:
        recording.receivers.append(receiver)
        recording.sequences.append(sequence)
        recording.delays.append(0.001)
    return Analysis(recording, [Period(-1, TOGETHER), *periods])


def test_loss_is_put_down_to_the_event_that_caused_it():
    missing = {*range(298, 310), 700}  # two were already in flight
    events = [Period(0.3, TOGETHER), Period(0.6, TOGETHER)]
    analysis = analysed(((2, n) for n in range(1000) if n not in missing), events)
    assert [(analysis.tally(n).lost, analysis.tally(n).outage_ms) for n in range(3)] == [
        *[(0, 0), (12, 12), (1, 1)]
    ]
    assert (analysis.doubts(), analysis.ended_in_outage) == ([], False)


def test_duplicates_and_reordering():
    tally = analysed((2, n) for n in [0, 2, 1, 3, 3, *range(4, 1000)]).tally()
    assert (tally.lost, tally.duplicates, tally.reordered) == (0, 1, 1)


def test_a_receiver_that_is_cut_off_is_owed_nothing():
    arrivals = [(1, n) for n in range(1000)] + [(2, n) for n in range(499)]
    broadcast = analysed(arrivals, [Period(0.5, APART)], target=None).tally()
    unicast = analysed(arrivals[1000:], [Period(0.5, APART)]).tally()
    assert (broadcast.lost, broadcast.unreachable, unicast.lost, unicast.unreachable) == (
        0,
        0,
        0,
        501,
    )


def test_a_broadcast_that_returns_to_its_sender_is_a_duplicate():
    arrivals = [(server, n) for server in (1, 2) for n in range(1000)]
    assert analysed([*arrivals, (0, 5)], target=None).tally().duplicates == 1


def test_faults_of_the_probe_are_reported_as_such():
    everything = [(2, n) for n in range(1000)]
    assert "never flowed" in analysed([]).doubts()[0]
    assert "could not keep its rate" in analysed(everything, gap=0.002).doubts()[0]
    overflowed = analysed(everything[:500] + everything[507:], overflows=7)
    assert "overflowed" in overflowed.doubts()[0]
    assert (overflowed.tally().lost, overflowed.tally().outage_ms) == (0, 0)
