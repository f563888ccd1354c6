import random
from array import array

import pytest

from cellring.traffic.analysis import Analysis, Period
from cellring.traffic.streams import Recording, Stream
from cellring.traffic.tcp import Interval, Throughput

TOGETHER, APART = [{0, 1, 2}], [{0, 1}, {2}]
PACKETS = range(1000)


def analysed(arrivals, periods=(), target=2, gap=0.001, **facts):
    """A thousand packets from server 0; `arrivals` are (receiver, sequence number)."""
    recording = Recording(Stream(0, target, 1000), array("d", (gap * n for n in PACKETS)))
    vars(recording).update(facts)
    for receiver, sequence in arrivals:
        recording.receivers.append(receiver)
        recording.sequences.append(sequence)
        recording.delays.append(0.001)
    return Analysis(recording, [Period(-1, TOGETHER), *periods])


def all_but(*missing, receiver=2):
    missed = set(missing)
    return [(receiver, n) for n in PACKETS if n not in missed]


def by_period(analysis, figure, periods):
    return [getattr(analysis.tally(period), figure) for period in range(periods)]


def congestion(seed, share=0.45):
    chance = random.Random(seed)
    return {n for n in PACKETS if chance.random() < share}


def test_loss_is_put_down_to_the_event_that_caused_it():
    events = [Period(0.3, TOGETHER), Period(0.6, TOGETHER)]
    analysis = analysed(all_but(*range(298, 310), 700), events)  # two were already in flight
    assert by_period(analysis, "lost", 3) == [0, 12, 1]
    assert by_period(analysis, "outage_ms", 3) == [0, 12, 1]
    assert (analysis.doubts(), analysis.ended_in_outage) == ([], False)


def test_duplicates_and_reordering():
    tally = analysed((2, n) for n in [0, 2, 1, 3, 3, *range(4, 1000)]).tally()
    assert (tally.lost, tally.duplicates, tally.reordered) == (0, 1, 1)


def test_a_broadcast_that_returns_to_its_sender_is_a_duplicate():
    arrivals = [*all_but(receiver=1), *all_but(), (0, 5)]
    assert analysed(arrivals, target=None).tally().duplicates == 1


@pytest.mark.parametrize("target", [2, None], ids=["unicast", "broadcast"])
def test_time_with_no_path_between_living_ends_is_outage(target):
    arrivals = [*all_but(receiver=1), *all_but(*range(500, 1000))]
    analysis = analysed(arrivals, [Period(0.5, APART)], target)
    tally = analysis.tally()
    assert (tally.outage_ms, analysis.tally(1).outage_ms) == (500, 500)
    assert (tally.partitioned, tally.lost, tally.avoidable_outage_ms) == (500, 0, 0)
    assert not analysis.ended_in_outage


@pytest.mark.parametrize(("failed", "parts"), [(2, APART), (0, [{1, 2}, {0}])])
def test_time_while_an_end_has_been_failed_is_excused(failed, parts):
    tally = analysed(all_but(*range(500, 1000)), [Period(0.5, parts, {failed})]).tally()
    assert (tally.outage_ms, tally.lost, tally.partitioned) == (0, 0, 0)
    assert (tally.excused, tally.unreachable) == (500, 500)


def test_a_failed_relay_excuses_nothing():
    period = Period(0.5, [{0}, {1}, {2}], failed={1})
    assert analysed(all_but(*range(500, 1000)), [period]).tally().partitioned == 500


def test_a_partition_and_the_repair_after_it_are_one_outage():
    periods = [Period(0.2, APART), Period(0.6, TOGETHER)]
    analysis = analysed(all_but(*range(200, 630)), periods)
    assert (analysis.tally().outage_ms, analysis.tally().avoidable_outage_ms) == (430, 30)
    assert by_period(analysis, "partitioned", 3) == [0, 400, 0]
    assert by_period(analysis, "lost", 3) == [0, 0, 30]


def test_an_outage_counts_in_every_period_that_it_overlaps():
    analysis = analysed([], [Period(0.2, TOGETHER), Period(0.5, TOGETHER)])
    assert by_period(analysis, "outage_ms", 3) == [200, 300, 500]
    assert analysis.tally().outage_ms == 1000


@pytest.mark.parametrize("seed", range(20))
def test_congestion_is_not_charged_to_a_cut(seed):
    drops, cut = congestion(seed), [Period(0.5, TOGETHER)]
    harmless = analysed(all_but(*drops), cut)
    assert harmless.tally(1).lost <= 15 < 150 < harmless.tally(1).background
    assert harmless.tally().lost == len(drops)
    harmful = analysed(all_but(*drops, *range(500, 540)), cut).tally(1)
    assert 40 <= harmful.lost <= 65
    assert 40 <= harmful.outage_ms <= 65


def test_congestion_that_begins_with_a_cut_is_background_too():
    drops = {n for n in range(550, 1000) if n % 3 == 0}
    tally = analysed(all_but(*range(500, 510), *drops), [Period(0.5, TOGETHER)]).tally(1)
    assert (tally.lost, tally.background) == (10, len(drops))


def test_each_flap_keeps_its_own_loss():
    moments = range(100, 900, 50)
    analysis = analysed(all_but(*moments), [Period(n / 1000, TOGETHER) for n in moments])
    assert by_period(analysis, "lost", 17) == [0] + [1] * 16


@pytest.mark.parametrize("seed", range(20))
def test_a_congested_stream_that_loses_its_last_packet_has_not_stopped(seed):
    drops = congestion(seed) | {999}
    assert not analysed(all_but(*drops), reached_afterwards={2}).ended_in_outage


def test_a_stream_is_still_being_lost_if_its_path_is_broken_or_its_last_gap_is_long():
    assert analysed(all_but(999)).ended_in_outage
    long_gap = all_but(*congestion(1), *range(800, 1000))
    assert analysed(long_gap, reached_afterwards={2}).ended_in_outage


@pytest.mark.parametrize("seed", range(60))
def test_every_packet_is_accounted_for_once(seed):
    chance = random.Random(seed)
    states = [(TOGETHER, ()), (APART, ()), (APART, {2})]
    starts = sorted(round(chance.random(), 2) for _ in range(chance.randrange(8)))
    missing = congestion(seed, chance.choice([0, 0.01, 0.5]))
    for start in starts:
        missing.update(range(int(1000 * start), int(1000 * start) + chance.randrange(150)))
    arrivals = all_but(*missing)
    analysis = analysed(arrivals, [Period(start, *chance.choice(states)) for start in starts])

    whole = analysis.tally()
    assert whole.lost + whole.partitioned + whole.excused == 1000 - len(arrivals)
    assert whole.partitioned + whole.excused == whole.unreachable
    periods = [analysis.tally(number) for number in range(len(starts) + 1)]
    assert sum(each.sent for each in periods) == 1000
    assert sum(each.lost + each.background for each in periods) == whole.lost
    for each in periods:
        assert each.avoidable_outage_ms <= each.outage_ms <= whole.outage_ms
        assert (each.outage_ms > 0) == (each.lost + each.partitioned > 0)


@pytest.mark.parametrize(
    ("facts", "doubt"),
    [
        ({"gap": 0.002}, "could not keep its rate: it sent 501 a second of 1,000"),
        ({"stopped_at": 4.0}, "could not keep its rate: its sender stalled for 3.0 s"),
        ({"error": "MemoryError"}, "lost its sender and receiver, which ended with MemoryError"),
    ],
)
def test_a_sender_that_lags_stalls_or_dies_is_named(facts, doubt):
    assert analysed(all_but(), **facts).doubts() == [doubt]


def test_a_stream_that_never_flowed_is_named():
    assert "never flowed" in analysed([]).doubts()[0]


@pytest.mark.parametrize(
    ("facts", "doubt"),
    [
        ({"overflows": {2: 7}, "buffers_were_capped": True}, "net.core.rmem_max"),
        ({"unsent": array("i", range(500, 507))}, "7 packets refused"),
    ],
)
def test_drops_at_our_own_sockets_are_counted_and_not_blamed_on_the_network(facts, doubt):
    analysis = analysed(all_but(*range(500, 507)), **facts)
    assert doubt in analysis.doubts()[0]
    assert (analysis.dropped_locally, analysis.tally().lost) == (7, 0)


def test_a_host_may_refuse_packets_until_its_link_is_back():
    periods = [Period(0.2, [{1, 2}, {0}], failed={0}), Period(0.5, TOGETHER)]
    analysis = analysed(all_but(*range(200, 510)), periods, unsent=array("i", range(200, 505)))
    assert (analysis.doubts(), analysis.tally().excused, analysis.tally().lost) == ([], 305, 5)


def test_tcp_figures_weigh_each_report_by_its_length():
    throughput = Throughput([Interval(0, 1, 20), Interval(1, 1.5, 0), Interval(1.5, 5, 0)])
    assert (throughput.mean_megabits, throughput.longest_stall) == (4, 4)
