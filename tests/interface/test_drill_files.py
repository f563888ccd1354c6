import random
import re

import pytest

from cellring.drills.planning import plan
from cellring.drills.scenario import UsedBy
from cellring.drills.setting import Setting
from cellring.errors import InputError

GOOD = """\
topology: octagon,4
duration: 10s
traffic:
  - {kind: udp, from: 1.10, to: "1.1", name: web}
events:
  - {at: 2s, fail: 1.10-2.6}
expect: {outage: 50ms, loss: 0.5%}
"""


@pytest.fixture
def read(tmp_path):
    def scenario(text, **options):
        (tmp_path / "drill.yaml").write_bytes(text.encode())
        return plan(str(tmp_path / "drill.yaml"), False, Setting(None, options))

    return scenario


def test_labels_mean_what_was_typed(read):
    stream = read(GOOD).rounds[0].streams[0].packets
    assert (stream.source, stream.target) == (9, 0)
    cube = read("topology: hypercube,4\ntraffic: {kind: udp, from: 0101, to: 0010}")
    assert cube.rounds[0].streams[0].name == "udp h5 to h2"


def test_a_kind_may_be_in_capitals(read):
    assert read(GOOD.replace("udp", "UDP")).rounds == read(GOOD).rounds


def test_a_file_saved_on_windows_reads_alike(read):
    assert read(GOOD.replace(": ", ":\xa0") + "bandwidth:").rounds == read(GOOD).rounds
    assert read("\ufeff" + GOOD.replace("\n", "\r\n")).rounds == read(GOOD).rounds


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("duration", "duraton", ":2: .*did you mean duration"),
        ("udp", "upd", ":4: .*did you mean udp"),
        ("name: web", "rat: 5", ":4: .*did you mean rate"),
        ("octagon", "octogon", ":1: .*did you mean octagon"),
        ("at: 2s", "at: 2", ":6: .*with a unit"),
        ("at: 2s", "at: 12s", ":6: .*when the drill is over"),
        ("1.10-2.6", "1.10-2.7", ":6: .*has no cable"),
        ("1.10-2.6", "controler", ":6: .*did you mean controller"),
        ("1.10-2.6", "{used_by: wbe}", ":6: unknown stream"),
        ("1.10-2.6", "{random: switch}", ":6: cannot choose"),
        ('"1.1"', "1.10", ":4: .*a different one"),
        ("name: web", "rate: 99999999", ":4: .*less traffic"),
        ("loss: 0.5%", "throughput: 1Mbit", ":7: throughput needs TCP"),
        ("duration: 10s", "duration: 10s\nduration: 5s", ":3: .*given twice"),
        ("duration: 10s", "duration: 10s\nversion: 2", ":3: unknown version"),
        ("duration: 10s", "duration: 10s\nrouting: nativ", ":3: .*did you mean native"),
        ("duration: 10s", "duration: 10s\nbroadcast: hierarchical", ":3: hierarchical"),
        ("expect: {", "expect: [", ":7: .*expected"),
    ],
)
def test_errors_give_the_line_and_the_near_name(read, old, new, message):
    with pytest.raises(InputError, match=f"drill.yaml{message}"):
        read(GOOD.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "line", "advice"),
    [
        ("outage: 50ms", "outage:50ms", 7, "write `outage: 50ms`"),
        ("name: web", "rate: 1,000", 4, "write `rate: 1000`"),
        ("name: web", "rate: 2,5", 4, "write `rate: 2.5`"),
        ("name: web", "name: web, main", 4, 'write `name: "web, main"`'),
        ("1.10-2.6", "h3, h4, h5", 6, "write `fail: [h3, h4, h5]`"),
        ("0.5%", "0,5%", 7, "write `loss: 0.5%`"),
        ("0.5%", "0,125%", 7, "write `loss: 0.125%`"),
        ("1.10-2.6", "h3, silent:true", 6, "write `silent: true`"),
        ("1.10-2.6", "h3, silent", 6, "write `silent: true`"),
        ("1.10-2.6", "{random: cable, count:2}", 6, "write `count: 2`"),
        ("outage: 50ms", "outage", 7, "write `outage: VALUE`"),
        ("outage: 50ms", "outage: ", 7, "`outage` has no value"),
        ("outage: 50ms", "outge: ", 7, "did you mean outage"),
        ("loss: 0.5%", "partitions: alowed", 7, "did you mean allowed"),
        ("duration: 10s", "duration: 10s\nbandwith:", 3, "did you mean bandwidth"),
        ("duration: 10s", "duration:10s", 2, "write `duration: 10s`"),
        ("{outage: 50ms, loss: 0.5%}", "\n  outage:50ms", 7, "write `outage: 50ms`"),
        ("{at: 2s, fail: 1.10-2.6}", "at: 2s\n    fail: h3, h4", 6, "write [h3, h4]"),
        ("kind: udp", "kind: tcp, rate: 0Mbit", 4, "leave `rate` out"),
        ("  - {kind", "\t- {kind", 4, "spaces, not tabs"),
        ("topology", "```yaml\ntopology", 1, "delete the ``` lines"),
        ("web", "w\x1beb", 4, "control character"),
    ],
)
def test_a_slip_is_refused_with_the_spelling_that_works(read, old, new, line, advice):
    with pytest.raises(InputError, match=f"drill.yaml:{line}: .*{re.escape(advice)}"):
        read(GOOD.replace(old, new))


def test_no_missing_space_changes_what_a_file_means(read):
    colons = [found.start() for found in re.finditer(": ", GOOD)]
    assert len(colons) == 11
    for colon in colons:
        try:
            scenario = read(GOOD[: colon + 1] + GOOD[colon + 2 :])
        except InputError:
            continue
        assert (scenario.rounds, scenario.expect) == (read(GOOD).rounds, read(GOOD).expect)


def test_names_lose_their_control_characters(read):
    text = GOOD.replace("web", r'"w\e[2J"').replace("1.10-2.6", r'{used_by: "w\e[2J"}')
    scenario = read(text + r'name: "a\0b"')
    assert (scenario.name, scenario.rounds[0].streams[0].name) == ("a b", "w [2J")
    with pytest.raises(InputError) as refusal:
        read(GOOD + '"\\e": 1\n"\\e": 2')
    assert str(refusal.value).isprintable()


def test_streams_never_share_a_name(read):
    entries = [f"{{kind: udp, from: h0, to: h1, name: {name}}}" for name in ("a", "a", "a (2)")]
    streams = read(f"topology: hypercube,1\ntraffic: [{', '.join(entries)}]").rounds[0].streams
    assert len({stream.name for stream in streams}) == 3


def test_a_sweep_of_a_users_rules_tries_each_cable_both_ways(tmp_path):
    (only_round,) = plan("hypercube,1", True, Setting(None, {"rules": tmp_path})).rounds
    assert [stream.name for stream in only_round.streams] == ["udp h0 to h1", "udp h1 to h0"]


def test_patterns_flaps_and_random_faults(read):
    text = """
        topology: hypercube,3
        duration: 5s
        repeats: 2
        traffic: [{kind: all-to-all, among: 0**}, {kind: incast, to: h7}, {kind: permutation}]
        events:
          - {at: 3s, fail: {random: cable, count: 3}}
          - {at: 1s, flap: {used_by: 2}, times: 2, every: 1s}
    """
    first, second = read(text).rounds
    assert len(first.streams) == len({stream.name for stream in first.streams}) == 12 + 7 + 8
    assert [(event.at, event.action) for event in first.events] == [
        (1, "fail"),
        (1.5, "restore"),
        (2, "fail"),
        (2.5, "restore"),
        (3, "fail"),
    ]
    assert first.events[0].targets == (UsedBy(12, 1),)
    assert first.events[-1] != second.events[-1]
    assert read(text).rounds == [first, second]


def test_the_command_line_overrides_the_file(read):
    assert (
        read(GOOD + "protection: off\nrouting: native", routing="shortest").lab.policy.routing
        == "shortest"
    )
    assert not read(GOOD + "protection: off").lab.protection


def test_a_graph_file_is_found_beside_the_drill(read, tmp_path):
    (tmp_path / "map.txt").write_text("a b\n")
    assert read("topology: map.txt\ntraffic: {kind: broadcast, from: a}").fabric.servers == 2


def test_no_damage_to_a_file_gives_anything_but_a_clear_error(read):
    chance, refused = random.Random(1), 0
    for _ in range(400):
        at = chance.randrange(len(GOOD))
        try:
            read(
                GOOD[:at]
                + chance.choice([*"{}[]:,-*&'\n\t 9", ""])
                + GOOD[at + chance.randrange(6) :]
            )
        except InputError:
            refused += 1
    assert 200 < refused < 400
