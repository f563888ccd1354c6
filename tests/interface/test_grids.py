import csv
import json
import os
import signal

import pytest

from cellring import InputError, LabError, drill, grid
from cellring.grids.planning import plan_grid
from cellring.grids.trial import Overrides
from cellring.reports.folder import RESULT
from tests.helpers import ROOT, cellring, cellring_json

GRID = """\
matrix:
  topology: ["hypercube,3", "dcell,3,1"]
  failed: [0%, 10%]
repeats: 3
seed: 7
traffic: {kind: shuffle, bytes: 1kB}
events:
  - {at: 0s, fail: {random: cable, count: ${failed}}}
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "grid.yaml").write_text(GRID)
    return tmp_path / "grid.yaml"


def trials_of(file):
    return plan_grid(file, Overrides({}), is_remote=True).trials


@pytest.fixture
def labless(monkeypatch):
    """Stands in for the lab: a run takes `repeat` seconds. `ran` lists the runs that were made."""
    stored = json.loads((ROOT / "tests/interface/format_1/result.json").read_text())

    class Lab:
        def __init__(self):
            self.ran, self.before_run = [], lambda _: None

        def run(self, trial):
            self.before_run(trial)
            self.ran.append(trial.number)
            limited = trial.number == 12
            shuffle = {"name": "shuffle", "completion_s": trial.repeat, "flow_s": None}
            shuffle |= {"megabits": None, "flows": {"finished": 1, "count": 1}}
            machine = {"limited": limited, "safe_megabits": 2 if limited else None}
            result = stored | {"passed": True, "failures": [], "traffic": [], "events": []}
            return {
                RESULT: json.dumps(result | {"workloads": [shuffle], "machine": machine}).encode()
            }

    lab = Lab()
    monkeypatch.setattr("cellring.grids.running.run_trial", lab.run)
    monkeypatch.setattr("cellring.lab.needs.require", lambda *_: None)
    return lab


def test_every_combination_has_the_same_seeds(file):
    trials = trials_of(file)
    assert [trial.seed for trial in trials] == [7, 8, 9] * 4
    scenarios = [trial.scenario() for trial in trials[::3]]
    assert [(each.fabric.servers, len(each.rounds[0].events[0].targets)) for each in scenarios] == [
        (8, 0),
        (8, 1),
        (12, 0),
        (12, 2),
    ]


def test_a_placeholder_may_be_part_of_a_value_or_escaped(file):
    file.write_text(
        'matrix: {n: [2], topology: ["hypercube,${n}"]}\n'
        "traffic: {kind: run, host: h${n}, command: [echo, $${HOME}, a${n}b]}"
    )
    scenario = trials_of(file)[0].scenario()
    command = scenario.rounds[0].workloads[0].task
    assert (scenario.fabric.servers, command.host) == (4, 2)
    assert command.words == ("echo", "${HOME}", "a2b")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"dcell,3,1"', '"dcel,3,1"', r":2: .*did you mean dcell.*\(with topology: dcel"),
        ('"dcell,3,1"', "dcell,3,1", ":2: .*quote each SPEC"),
        ("10%", "ten", r":8: count is a whole number.*failed: ten\)"),
        ("10%", "0%", ":3: .*same value twice"),
        ("[0%, 10%]", "5%", ":3: .*needs a list"),
        ("  failed:", "  bandwith: [1Mbit]\n  failed:", ":3: nothing uses.*did you mean bandwidth"),
        ("1kB", "${size}", ":6: unknown name in the matrix 'size'"),
        ("  failed:", "  mean: [1]\n  failed:", ":3: .*a column of the results"),
        (
            "  failed:",
            f"  seed: {list(range(900))}\n  mtu: [1500, 2000, 3000]\n  failed:",
            "10,000",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_the_whole_grid_is_checked_before_anything_starts(file, labless, old, new, message):
    file.write_text(GRID.replace(old, new))
    with pytest.raises(InputError, match=message):
        grid(file, file.parent / "out")
    assert labless.ran == [] and not (file.parent / "out").exists()


def test_a_grid_is_not_mistaken_for_one_drill(file):
    with pytest.raises(InputError, match=r"cellring\.grid"):
        drill(file)


def test_an_interrupted_grid_resumes_and_a_failed_run_stops_nothing(file, labless, tmp_path):
    def trouble(trial):
        if trial.number == 2:
            raise LabError("no lab today")
        if trial.number == 5:
            os.kill(os.getpid(), signal.SIGINT)

    out, labless.before_run = tmp_path / "out", trouble
    cut_short = grid(file, out)
    assert cut_short["interrupted"] and labless.ran == [1, 3, 4, 5]
    assert "run 2 (topology: hypercube,3; failed: 0%; seed: 8)" in cut_short["failures"][1]
    with pytest.raises(InputError, match="--resume or --overwrite"):
        grid(file, out)
    with pytest.raises(InputError, match="other options"):
        grid(file, out, resume=True, bandwidth="1Mbit")

    steps, labless.before_run = [], lambda _: None
    result = grid(file, out, resume=True, progress=steps.append)
    assert result["passed"] and sorted(labless.ran) == list(range(1, 13))
    assert any(step.startswith("5 of 12 runs done, about") for step in steps)

    times = [row for row in result["rows"] if row["measure"] == "completion_s"]
    for row in times:  # Student's t for two degrees of freedom is 4.303
        assert (row["mean"], row["high"]) == (2, pytest.approx(2 + 4.303 / 3**0.5, abs=1e-3))
    assert [row["machine_limited_runs"] for row in times] == [0, 0, 0, 1]
    table = list(csv.DictReader((out / "summary.csv").read_text().splitlines()))
    assert [(row["topology"], float(row["mean"])) for row in table] == [
        (row["topology"], row["mean"]) for row in result["rows"]
    ]
    assert "2Mbit" in (out / "completion_s.svg").read_text()
    pdf = (out / "completion_s.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_a_study_of_several_fabrics_has_the_rows_of_each(tmp_path):
    specs, options = ["hypercube,3", "dcell,3,1"], ["--rates", "10%", "--trials", "5"]
    together = cellring_json("study", "cycles", *specs, *options, "-o", tmp_path)["rows"]
    alone = [cellring_json("study", "cycles", spec, *options)["rows"] for spec in specs]
    assert together == alone[0] + alone[1]
    assert all(spec in (tmp_path / "cycles-cables.svg").read_text() for spec in specs)


@pytest.mark.parametrize("address", ["", "ftp://127.0.0.1:1"])
def test_a_wrong_scheduler_address_is_refused(address):
    said = cellring("study", "cycles", "hypercube,3", "--scheduler", address, status=2).stderr
    assert "tcp://127.0.0.1:8786" in said


@pytest.mark.parametrize(("example", "runs"), [("shuffle-grid", 36), ("ring-or-tree", 12)])
def test_the_examples_are_sound_grids(example, runs):
    assert len(trials_of(ROOT / f"examples/{example}.yaml")) == runs
