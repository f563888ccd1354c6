"""What a report says happened: its lead, its order, its names, its comparisons and its commands."""

import json
import shlex
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from cellring import LabOptions
from cellring.cli import app
from cellring.grids.figures import figures
from cellring.grids.measures import measures_of
from cellring.grids.planning import plan_grid
from cellring.grids.summary import summary_rows
from cellring.grids.table import grid_table
from cellring.grids.trial import Overrides
from cellring.pictures import charts
from cellring.pictures.event_labels import event_labels
from cellring.reports import page_charts, page_tables
from cellring.reports.comparison import differing_settings
from cellring.reports.folder import load
from cellring.reports.repeating import recipe_for
from cellring.reports.steps import steps_of
from cellring.reports.story import Story
from cellring.reports.summary import summary_table, worst_streams_table
from tests.interface.stored_drills import as_stored_before, played

RELEASED = Path(__file__).with_name("format_1")
# The route from h0 to h19 is h0 w0 h3 h16 w4 h19.
VIDEO = """
topology: dcell,4,1
duration: 1s
traffic: [{kind: udp, from: h0, to: h19, rate: 100, name: video}]
"""


def for_a_moment(_stream, time, _round):
    return 0.5 <= time < 0.7


@pytest.fixture
def leaf_graph(tmp_path):
    (tmp_path / "leaf.edges").write_text("Wien Graz\nGraz Linz\nLinz Wien\nLinz Zell-am-See\n")
    return f"topology: {tmp_path}/leaf.edges\n"


# The lead


def test_the_lead_names_the_worst_stream_its_event_the_cause_and_the_limits(tmp_path):
    text = f"{VIDEO}events: [{{at: 0.2s, fail: h9}}, {{at: 0.5s, fail: h3-h16}}]\n"
    result = played(tmp_path, text + "expect: {outage: 50ms, loss: 1%}", for_a_moment)
    lead = Story(result).lead()
    assert lead == {
        "streams": "Packets were lost in 1 of 1 stream.",
        "worst stream": "video missed 20 of 100 packets and was out for 200 ms (to within 10 ms).",
        "hurt most by": "fail h3-h16, at 0.5 s, which cost it 20 packets.",
        "why": "Detour. Its path crossed h3-h16, which failed. "
        "Packets are lost until a detour or a new route takes them round.",
        "limits": "outage at most 50ms, loss at most 1%, duplicates at most 0.",
    }
    old = Story(as_stored_before(result)).lead()
    assert "Its path was not recorded, but h3-h16 failed" in old["why"]
    assert old["limits"] == "duplicates at most 0, outage at most 50ms, loss at most 1%."


@pytest.mark.parametrize(
    ("events", "options", "why"),
    [
        ("{at: 0.5s, fail: h3}", {}, "Dead relay. Its path crossed h3,"),
        ("{at: 0.5s, fail: w0}", {}, "Dead switch. Its path crossed w0,"),
        ("{at: 0.5s, fail: h9}", {}, "Unknown. Nothing on its path"),
        ("{at: 0.5s, fail: [h0-h4, h0-w0]}", {}, "No path."),
        ("{at: 0.5s, fail: h3-h16}", {"protection": False}, "No detour."),
        ("{at: 0.5s, fail: h3-h16, silent: true}", {}, "without BFD no bridge can notice"),
        ("{at: 0.5s, fail: h3-h16, silent: true}", {"bfd": "50ms"}, "three intervals of 50 ms"),
        ("{at: 0.1s, fail: controller}, {at: 0.5s, fail: h3-h16}", {}, "controller was stopped"),
        ("{at: 0.5s, fail: h3-h16}", {"app": "mine"}, "It was left to mine"),
        ("{at: 0.5s, fail: h3-h16}", {"controller": False}, "Fixed rules."),
        ("{at: 0.1s, fail: h19}, {at: 0.5s, restore: all}", {}, "Restored end. h19 had"),
        ("{at: 0.1s, fail: h9}, {at: 0.5s, restore: h9}", {}, "Rerouting."),
        ("{at: 0.9s, fail: h9}", {}, "had not yet broken anything"),
    ],
)
def test_each_cause_is_told_from_the_others(tmp_path, events, options, why):
    result = played(tmp_path, f"{VIDEO}events: [{events}]", for_a_moment, **options)
    assert why in Story(result).lead()["why"]


@pytest.mark.parametrize(
    ("options", "why"), [({}, "Congestion."), ({"loss": "5%"}, "Lossy cable.")]
)
def test_scattered_loss_is_not_blamed_on_a_fault(tmp_path, options, why):
    result = played(tmp_path, VIDEO, lambda _, time, __: round(time * 100) % 10 == 5, **options)
    assert Story(result).lead()["why"].startswith(why)


@pytest.mark.parametrize(
    ("first", "why"), [("h3-h16", "Detour. Its path crossed h3-h16"), ("h0-h4, h0-w0", "No path.")]
)
def test_an_outage_is_charged_to_the_event_that_began_it(tmp_path, first, why):
    events = f"events: [{{at: 0.2s, fail: [{first}]}}, {{at: 0.4s, fail: h9}}]"
    lead = Story(played(tmp_path, VIDEO + events, lambda _, time, __: time >= 0.2)).lead()
    assert lead["hurt most by"].endswith("at 0.2 s, which cost it 80 packets.")
    assert lead["why"].startswith(why)


def scattered(_stream, time, _round):
    return round(time * 100) % 4 == 2


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ("events: [{at: 0.01s, degrade: h9-w2, loss: 5%}]", "Congestion."),
        ("events: [{at: 0.01s, degrade: h3-h16, loss: 0%}]", "Congestion."),
        ("events: [{at: 0.01s, degrade: [h9, h3-h16], loss: 5%}]", "with h3-h16 set to lose"),
        ("cables: [{cables: [h9, h3-h16], loss: 5%}]", "with h3-h16 set to lose"),
    ],
)
def test_only_a_lossy_cable_on_the_path_is_blamed(tmp_path, more, why):
    assert why in Story(played(tmp_path, VIDEO + more, scattered)).lead()["why"]


def test_background_loss_is_not_charged_to_an_event_that_it_was_there_before(tmp_path):
    text = VIDEO + "events: [{at: 0.3s, fail: h9}, {at: 0.35s, fail: h10}]"
    lead = Story(played(tmp_path, text, scattered)).lead()
    assert "hurt most by" not in lead
    assert lead["why"].startswith("Congestion.")
    later = played(tmp_path, text, lambda *packet: packet[1] > 0.4 and scattered(*packet))
    assert Story(later).lead()["hurt most by"].startswith("fail h10")


@pytest.mark.parametrize(
    ("last", "why"),
    [
        ("degrade: h3-h16, delay: 9ms", "The settings of h3-h16 had just changed."),
        ("restore: h0-w0", "The settings of h0-w0 had just changed."),
        ("degrade: h9, delay: 9ms", "Unknown."),
    ],
)
def test_only_settings_that_just_changed_on_the_path_are_blamed(tmp_path, last, why):
    events = f"events: [{{at: 0.1s, degrade: h0-w0, delay: 1ms}}, {{at: 0.5s, {last}}}]"
    assert why in Story(played(tmp_path, VIDEO + events, for_a_moment)).lead()["why"]


@pytest.mark.parametrize(
    ("options", "count"),
    [({}, 1), ({"broadcast": "rings=2"}, 2), ({"broadcast": "tree"}, 0), ({"app": "mine"}, 0)],
)
def test_a_step_that_left_no_time_to_look_shows_the_planned_rings(tmp_path, options, count):
    events = "[{at: 0.2s, fail: h9}, {at: 0.3s, fail: controller}, {at: 0.4s, fail: h2}]"
    result = played(tmp_path, f"{VIDEO}events: {events}", seen=[0], **options)
    _, after_h9, *with_no_controller = (
        step.state["rings"] for step in steps_of(Story(result)).steps
    )
    living = {f"h{number}" for number in range(20)} - {"h9"}
    assert [{name for name in ring if name[0] == "h"} for ring in after_h9] == [living] * count
    assert with_no_controller == [[], []]


def test_a_chart_leaves_letters_that_its_font_lacks_to_the_browser(tmp_path):
    result = played(tmp_path, VIDEO.replace("video", "東京 <b>"))
    [chart] = page_charts.timeline_charts(result)
    assert ">東京 &lt;b&gt;</text>" in chart.svg.decode()


def test_a_run_with_no_workloads_is_not_said_to_have_left_work_undone(tmp_path):
    idle = played(tmp_path, VIDEO)
    charts_of_both = page_charts.comparison_charts(
        {"idle": idle, "busy": idle | {"workloads": [{"completion_s": 1.0}]}}
    )
    assert b"no figure: no workloads" in list(charts_of_both)[-1].svg


def test_an_outage_comes_with_its_resolution(tmp_path):
    slow = VIDEO.replace("rate: 100", "rate: 2").replace("1s", "3s")
    story = Story(played(tmp_path, slow, for_a_moment))
    assert "500 ms (1 packet at 2 a second)" in story.lead()["worst stream"]
    assert page_tables.stream_table(story).rows[0]["resolution, ms"] == 500
    assert "under 500 ms may go unseen" in Story(played(tmp_path, slow)).lead()["streams"]


def test_an_entry_with_its_own_limits_is_named(tmp_path):
    result = played(tmp_path, VIDEO.replace("name:", "expect: {latency: 2ms}, name:"))
    for each in (result, as_stored_before(result)):
        assert (
            "For video: duplicates at most 0, latency at most 2ms." in Story(each).lead()["limits"]
        )


# Order


def test_the_worst_of_many_streams_come_first_and_the_rest_are_accounted_for(tmp_path):
    lengths = {"udp h18 to h2": 0.3, "udp h19 to h18": 0.1}
    text = "topology: dcell,4,1\nduration: 1s\ntraffic: {kind: all-to-all}\n"
    text += "events: {at: 0.5s, fail: h3-h16}"
    result = played(tmp_path, text, lambda name, time, _: 0.5 <= time < 0.5 + lengths.get(name, 0))
    story = Story(result)
    table = page_tables.stream_table(story)
    assert [table.rows[number]["stream"] for number in table.marked] == list(lengths)
    assert (len(table.rows), len(table.shown)) == (380, 20)
    assert "Of 360 streams left out, none was harmed." in table.note
    assert [row[0] for row in worst_streams_table(story.result).rows] == list(lengths)
    steps = steps_of(story)
    drawn = {path["name"].split(",")[0] for path in steps.steps[steps.first].state["paths"]}
    assert (steps.first, drawn) == (1, set(lengths))

    table = page_tables.stream_table(Story(played(tmp_path, text, for_a_moment)))
    assert "Of 180 streams left out, 180 were also harmed." in table.note


def test_the_worst_of_many_events_is_never_left_out(tmp_path):
    text = VIDEO.replace("1s", "30s") + "events: {at: 0.1s, flap: h3-h16, times: 140}"
    story = Story(played(tmp_path, text, lambda _, time, __: 27.1 <= time < 27.15))
    table, steps = page_tables.event_table(story), steps_of(story)
    assert [table.rows[number]["event"] for number in table.marked] == ["271 fail h3-h16"]
    assert steps.steps[steps.first].title == "After fail h3-h16, at 27.1 s"
    assert steps.note == "The 39 worst of 280 events."


def test_a_repeated_sweep_ranks_each_cable_once_by_its_worst_cut(tmp_path, leaf_graph):
    seconds = {("udp h1 to h2", 3): 0.03, ("udp h0 to h1", 1): 0.02, ("udp h0 to h1", 5): 0.01}

    def is_lost(name, time, number):
        worst = seconds.get((name, number), 0.005)
        return 0.5 <= time < 0.5 + worst - 1e-9

    story = Story(played(tmp_path, f"{leaf_graph}sweep: true\nrepeats: 8", is_lost))
    rows = page_tables.cable_table(story).rows
    assert [(row["cable"].split()[0], row["cuts"], row["outcome"]) for row in rows] == [
        ("h2-h3", 8, "leaves no path"),
        ("h1-h2", 8, None),
        ("h0-h1", 8, None),
        ("h0-h2", 8, None),
    ]
    assert [row["outage, ms"] for row in rows[1:]] == [30, 20, 5]
    in_terminal = [row[0] for row in summary_table(story.result).rows[:4]]
    assert in_terminal == [f"fail {row['cable']}" for row in rows]
    assert b"h0-h2 (Wien-Linz)" in page_charts.sweep_chart(story.result).svg


# Names and pictures


def test_a_graphs_own_names_stand_beside_ours_and_a_leaf_outlives_its_cable(tmp_path, leaf_graph):
    text = f"{leaf_graph}duration: 1s\ntraffic: {{kind: udp, from: Wien, to: h3, rate: 100}}\n"
    result = played(tmp_path, text + "events: {at: 0.5s, fail: Zell-am-See-Linz}")
    for story in (Story(result), Story(as_stored_before(result))):
        assert story.result["topology"] == "leaf.edges"
        assert story.lead()["hurt most by"].startswith("fail h3-h2 (Zell-am-See-Linz), at 0.5 s")
        (row,) = page_tables.stream_table(story).rows
        assert row["stream"] == "udp h0 to h3 (Wien to Zell-am-See)"
        assert row["time with no path, ms"] == 500
        (fault,) = steps_of(story).steps[1].state["faults"]
        assert (fault["name"], fault["kind"]) == ("h2-h3", "failed")


def test_faults_are_found_again_for_a_result_that_does_not_hold_them(tmp_path):
    events = """events:
      - {at: 0.1s, fail: 2.*}
      - {at: 0.2s, fail: [4.0-0.3, w1], silent: true}
      - {at: 0.3s, restore: h9}
      - {at: 0.4s, fail: controller}
      - {at: 0.5s, restore: all}"""
    result = played(tmp_path, VIDEO + events)

    def faults(story):
        return [(sorted(s.down), s.faults["controller_is_stopped"]) for s in story.stages]

    assert faults(Story(as_stored_before(result))) == faults(Story(result))
    assert faults(Story(result))[4] == (["h10", "h11", "h3-h16", "h8", "w1"], True)
    assert Story(result).result["events"][1]["name"] == "fail h16-h3 w1 (4.0-0.3 w1) (silent)"


def test_a_released_result_gets_a_step_for_every_event():
    story = Story(load(RELEASED))
    assert "60 packets had no path, or a failed end" in story.lead()["streams"]
    assert "outage at most 1ms, loss at most 5%" in story.lead()["limits"]
    faults = [[each["name"] for each in step.state["faults"]] for step in steps_of(story).steps]
    assert faults == [[], ["h2-h3"], ["h2-h3", "h3"]]


def test_an_outage_that_leaves_out_time_with_no_path_is_compared_as_a_lower_bound(tmp_path):
    runs = {"old": load(RELEASED), "new": played(tmp_path, VIDEO)}
    old, new = (row["verdict"] for row in page_tables.run_table(runs).rows)
    assert (old, new) == ("passed: its outage leaves out any time with no path", "passed")
    assert next(page_charts.comparison_charts(runs)).svg.count(b"at least") == 1


@given(st.lists(st.tuples(st.floats(0, 100), st.text("ab ", max_size=120)), max_size=40))
def test_every_event_has_a_label_and_none_overlap(events):
    labels = event_labels(sorted(events), 100)
    ranges = [[*map(int, label.text.split()[0].split("-"))] for label in labels]
    covered = [number for each in ranges for number in range(each[0], each[-1] + 1)]
    assert covered == list(range(1, len(events) + 1))
    for one, other in combinations(labels, 2):
        assert one.row != other.row or one.end <= other.start


def test_a_legend_of_long_names_stays_inside_its_chart():
    lines = [{"name": f"{n} {'a long name ' * 3 * n}", "lost": [0, n]} for n in range(1, 8)]
    figure = charts.timeline({"step": 1, "timelines": lines}, [])
    figure.draw_without_rendering()
    legend = figure.legends[0].get_window_extent()
    assert 0 <= legend.x0 < legend.x1 <= figure.bbox.x1


# Comparisons and grids


def test_a_comparison_shows_just_the_settings_that_differ(tmp_path):
    plain, tuned = played(tmp_path, VIDEO), played(tmp_path, VIDEO, bfd="100ms", bandwidth="1Gbit")
    assert differing_settings([plain, as_stored_before(plain)]) == {}
    assert differing_settings([plain, tuned, played(tmp_path, VIDEO.replace("1s", "2s"))]) == {
        "bfd": ["none", "100ms", "none"],
        "bandwidth": ["none", "1000Mbit", "none"],
        "duration": ["1s", "1s", "2s"],
    }
    apps = [played(tmp_path, VIDEO, app=f"/home/{who}/app.py") for who in ("ann", "bo")]
    settings = differing_settings([plain, *apps])
    assert settings["app"] == ["none", "ann/app.py", "bo/app.py"]
    assert (settings["routing"], settings["protection"]) == (
        ["shortest", "-", "-"],
        ["on", "-", "-"],
    )


def test_a_run_that_was_cut_short_gets_no_figure_to_compare(tmp_path):
    results = {
        "whole": played(tmp_path, VIDEO, for_a_moment),
        "short": played(tmp_path, VIDEO, interrupted=True),
        "broken": played(tmp_path, VIDEO, lambda _, time, __: time > 0.9),
    }
    assert [(row["verdict"], row["outage, ms"]) for row in page_tables.run_table(results).rows] == [
        ("passed", 200),
        ("failed: interrupted", None),
        ("failed: never recovered", 90),
    ]
    (chart,) = page_charts.comparison_charts(results)
    assert b"no figure: interrupted" in chart.svg
    assert b"never recovered" in chart.svg
    assert measures_of(results["short"]) == []


def test_a_grid_shows_time_with_no_path_and_resolution_but_no_folders(tmp_path):
    measured = measures_of(played(tmp_path, VIDEO + "events: {at: 0.5s, fail: [h0-h4, h0-w0]}"))
    apps = ["/home/ann/app.py", "/home/bo/app.py"]
    about = {"passed": True, "machine_limited": False, "safe_megabits": None, "measured": measured}
    rows = summary_rows([{"values": {"app": each}, **about} for each in apps])
    table = grid_table({"matrix": {"app": apps}, "rows": rows})
    assert table.rows[0][table.header.index("video no_path_ms")] == "500"
    assert table.caption == "Outages are timed to within 10 ms."
    figure = dict(figures({"matrix": {"app": apps}, "rows": rows}))["no_path_ms"]
    assert [tick.get_text() for tick in figure.axes[0].get_xticklabels()] == [
        "ann/app.py",
        "bo/app.py",
    ]


# Repeating a run


@pytest.fixture
def rerun(monkeypatch):
    """Gives a command to the real command line, and returns the scenario that it would play."""

    class Planned(Exception):  # noqa: N818
        pass

    def stop(scenario, *_):
        raise Planned(scenario)

    def scenario_of(command):
        return CliRunner().invoke(app, shlex.split(command)[1:]).exception.args[0]

    monkeypatch.setattr("cellring.drills.playing.play", stop)
    return scenario_of


@pytest.mark.parametrize(
    "options",
    [
        {"routing": "shortest", "protection": False, "broadcast": "rings=2"},
        {"bfd": 0.0125, "bandwidth": "1.5Gbit", "delay": "0.25ms", "loss": "0.001%", "queue": 20},
        {"routing": "shortest", "app": ["it's mine.py", "ryu.app.x"], "observe_links": True},
        {"routing": "shortest", "controller": False, "mtu": 9000},
    ],
)
def test_the_command_repeats_the_options_that_were_given(tmp_path, monkeypatch, rerun, options):
    monkeypatch.chdir(tmp_path)
    result = json.loads(json.dumps(played(tmp_path, VIDEO + "routing: native", **options)))
    for stored in (result, as_stored_before(result)):
        (command,) = recipe_for(stored).commands
        assert rerun(command).lab == LabOptions(**{"routing": "native", **options})


def test_what_no_flag_can_undo_is_said(tmp_path):
    result = played(tmp_path, VIDEO + "protection: false", protection=True)
    assert recipe_for(result).notes == [
        "Take `protection` out of the file first: the run did not use it."
    ]


def test_one_run_of_a_grid_is_repeated_alone(tmp_path, monkeypatch, rerun):
    monkeypatch.chdir(tmp_path)
    Path("grid.yaml").write_text(f"{VIDEO}repeats: 2\nmatrix: {{routing: [shortest, native]}}")
    overrides = Overrides({"bfd": "100ms"})
    last = plan_grid(Path("grid.yaml"), overrides, is_remote=True).trials[-1].scenario()
    recipe = recipe_for({**played(tmp_path, VIDEO, bfd="100ms"), "origin": last.origin})
    Path(recipe.file_name).write_text(recipe.file_text)
    again = rerun(*recipe.commands)
    assert (again.lab, again.seed, again.rounds) == (last.lab, 1, last.rounds)
    assert again.lab.routing == "native"


def test_a_drill_on_a_lab_that_was_up_starts_that_lab_again(tmp_path):
    result = played(tmp_path, VIDEO, bfd="100ms")
    result["origin"] |= {"lab": "mine", "path": "drill.yaml"}
    result["before_events"][0]["faults"] |= {"silent": ["h1"], "degraded": {"h0>h4": "loss 5%"}}
    assert recipe_for(result).commands == [
        "cellring up dcell,4,1 --bfd 100ms --lab mine",
        "cellring fail h1 --silent --lab mine",
        "cellring degrade 'h0>h4' --loss 5% --lab mine",
        "cellring drill drill.yaml --lab mine -o repeated",
        "cellring down --lab mine",
    ]
