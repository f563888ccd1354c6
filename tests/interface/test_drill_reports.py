"""Verdicts, tables and files, from records made by hand and from a result stored by 0.1.0."""

import base64
import csv
import json
import re
from array import array
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from cellring import LabOptions
from cellring.cli import app
from cellring.drills.planning import plan
from cellring.drills.record import AppliedEvent, Record, RoundRecord
from cellring.drills.results import result_of
from cellring.drills.setting import Setting
from cellring.errors import InputError
from cellring.reports import folder
from cellring.reports.page import page
from cellring.reports.summary import summary_table
from cellring.topologies import Network
from cellring.traffic.streams import Recording

STORED = Path(__file__).with_name("format_1")
HOSTILE = "=cmd|<script>alert(1)</script>$x^$"


@pytest.fixture
def measured(tmp_path):
    def result(fail, arriving, expect="{}", repeats=1):
        """A second of 100 packets from h0 to h1, with one fault halfway."""
        (tmp_path / "drill.yaml").write_text(
            f"topology: hypercube,1\nduration: 1s\nrepeats: {repeats}\nexpect: {expect}\n"
            "traffic: {kind: udp, from: h0, to: h1, rate: 100}"
        )
        scenario = plan(str(tmp_path / "drill.yaml"), False, Setting(None, {}))
        fabric, record = scenario.fabric, Record(scenario.lab)
        servers = frozenset(each for each in fabric.components(fail) if isinstance(each, int))
        for each in scenario.rounds:
            recording = Recording(
                each.streams[0].packets, array("d", (n / 100 for n in range(100)))
            )
            recording.sequences.extend(arriving)
            recording.receivers.extend(1 for _ in arriving)
            recording.delays.extend(0.001 if number < 45 else 0.003 for number in arriving)
            event = AppliedEvent(f"fail {fail}", 0.5, Network.without(fabric, fail), servers)
            record.rounds.append(
                RoundRecord(
                    each, Network(fabric), started_at=0.0, recordings=[recording], events=[event]
                )
            )
        return result_of(scenario, record)

    return result


@pytest.mark.parametrize("limit", ["outage: 50ms", "loss: 0", "loss: 10%"])
def test_a_partition_counts_against_a_limit_unless_it_is_allowed(measured, limit):
    (failure,) = measured("h0-h1", range(50), f"{{{limit}}}")["failures"]
    assert f"missed `{limit.split(':')[0]}`" in failure
    assert "`partitions: allowed`" in failure
    assert measured("h0-h1", range(50), f"{{{limit}, partitions: allowed}}")["passed"]
    assert measured("h1", range(50), f"{{{limit}}}")["passed"]


def test_allowing_partitions_excuses_no_other_loss(measured):
    result = measured("h0-h1", range(20, 50), "{outage: 50ms, loss: 0, partitions: allowed}")
    assert result["tests"]["stream udp h0 to h1"] == [
        "missed `outage`: 200 ms, expected at most 50 ms",
        "missed `loss`: 20 packets, expected at most 0 packets",
    ]


def test_rounds_add_their_counts_and_keep_the_worst_outage(measured):
    (stream,) = measured("h0-h1", range(50), repeats=3)["traffic"]
    assert (stream["sent"], stream["partitioned"], stream["outage_ms"]) == (300, 150, 500)


def test_the_table_shows_the_columns_and_rows_that_have_something_to_say(measured):
    table = summary_table(measured("h0-h1", range(20, 50)))
    assert table.header[-2:] == ["repair", "no path"]
    assert [(row[0], row[3], row[4], row[-1]) for row in table.rows] == [
        ("before any event", "20", "200 ms", "0"),
        ("fail h0-h1", "0", "500 ms", "50"),
        ("whole drill", "20", "500 ms", "50"),
    ]
    table = summary_table(measured("h1", range(50)))
    assert (table.header[-2:], table.rows[0][0]) == (["repair", "end failed"], "fail h1")


def test_latency_is_given_before_and_after_each_event(measured):
    result = measured("h0-h1", range(50))
    assert result["traffic"][0]["latency_ms"] == {"p50": 1.0, "p99": 3.0, "max": 3.0}
    assert result["before_events"][0]["traffic"][0]["latency_ms"]["p50"] == 1.0
    assert result["events"][0]["traffic"][0]["latency_ms"]["p50"] == 3.0


def key_paths(value, path=()):
    if isinstance(value, list):
        return {each for item in value for each in key_paths(item, path)}
    if isinstance(value, dict) and path[-1:] not in [("load",), ("tests",), ("nodes",), ("views",)]:
        return {each for key in value for each in key_paths(value[key], (*path, key))} | {path}
    return {path}


def test_a_result_still_has_the_keys_of_format_1(measured):
    result, stored = measured("h0-h1", range(50)), folder.load(STORED)
    only_with_tcp = {"megabits", "stall_ms"}
    lacking = {path[-1] for path in key_paths(stored) - key_paths(result)}
    assert (result["format"], lacking - only_with_tcp) == (1, {"views"})  # no lab, so no views


def test_a_result_and_a_drill_file_of_format_1_open_whole(tmp_path):
    stored = folder.load(STORED)
    assert (
        CliRunner().invoke(app, ["report", str(STORED), "-o", f"{tmp_path}/a.html"]).exit_code == 0
    )
    shown = (tmp_path / "a.html").read_text()
    for part in ("Passed: stored by 0.1.0", "After fail h3", "<td>301</td>", "<td>60</td>"):
        assert part in shown
    assert summary_table(stored).rows[-2][:3] == ["whole drill", "video", "301"]

    (tmp_path / "drill.yaml").write_text(stored["file"])
    scenario = plan(str(tmp_path / "drill.yaml"), False, Setting(None, {}))
    assert [stream.name for stream in scenario.rounds[0].streams] == ["video", "tcp h1 to h2"]
    assert (len(scenario.rounds[0].events), scenario.expect.lost_percent) == (2, 5)


def test_old_new_and_empty_results_can_be_compared(measured):
    empty = result_of(
        plan("hypercube,1", True, Setting(None, {})), Record(LabOptions(), interrupted=True)
    )
    assert empty["failures"] == ["the drill was interrupted"]
    old = {**folder.load(STORED), "rounds": [], "load": {}}
    assert "2 of 3 runs passed" in page({"a": old, "b": measured("h1", range(50)), "c": empty})


def test_a_file_that_is_not_a_whole_result_is_refused(tmp_path):
    (tmp_path / "result.json").write_text('{"format": 1}')
    with pytest.raises(InputError, match="is not a drill's result"):
        folder.load(tmp_path)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The files for a failed result whose names are hostile."""
    name = json.dumps(f"{HOSTILE}\x1b\x00\ufffe")
    text = (STORED / "result.json").read_text()
    result = json.loads(text.replace('"video"', name).replace('"stored by 0.1.0"', name))
    result["tests"]["the drill"] = ["was interrupted", "stopped: \x07"]
    out = tmp_path_factory.mktemp("written")
    folder.save_reports(result, out)
    return out


def test_junit_gives_each_reason_as_text(written):
    suite = ElementTree.parse(written / "junit.xml").getroot()
    assert (suite.get("name"), suite.get("failures")) == (HOSTILE, "1")
    assert suite.find("testcase/failure").text == "was interrupted\nstopped:"


def test_names_stay_text_in_spreadsheets_and_pictures(written):
    streams = list(csv.DictReader((written / "streams.csv").read_text().splitlines()))
    assert streams[0]["name"] == f"'{HOSTILE}"
    shown = (written / "report.html").read_text()
    assert not re.search("<script>alert|[\x00\x1b]", shown)
    pictures = re.findall(r'svg\+xml;base64,(.*?)"', shown)
    assert len(pictures) == 2
    for picture in pictures:
        assert ElementTree.fromstring(base64.b64decode(picture)).tag.endswith("svg")


def test_a_write_that_fails_leaves_no_part_of_a_file_and_no_older_run(tmp_path, monkeypatch):
    def fill_the_disk(_descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "report.html").write_text("Passed")
    monkeypatch.setattr("os.fsync", fill_the_disk)
    with pytest.raises(folder.NotSavedError, match=r"result\.json: No space") as error:
        folder.save_result(folder.load(STORED), tmp_path)
    assert error.value.result == folder.load(STORED)
    assert list(tmp_path.iterdir()) == []


def test_earlier_results_are_not_overwritten():
    with pytest.raises(InputError, match="already has results"):
        folder.prepare(STORED, overwrite=False)
