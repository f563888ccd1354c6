import csv
import os
import signal
import subprocess
import sys

import networkx as nx
import pytest
from typer.main import get_command

from cellring.cli import app
from tests.helpers import CELLRING, cellring, cellring_json, children_of, has_ended, wait_until


@pytest.mark.parametrize("command", get_command(app).commands)
def test_every_command_has_help_with_an_example(command):
    assert f"cellring {command}" in cellring(command, "--help").stdout.partition("Example:")[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("info dcell,1,1", "n must be 2"),
        ("info hypercube,-1", "try hypercube,4"),
        ("up dcel,4,1", "did you mean dcell"),
        ("up dcell,6,3", "choose a smaller size"),
        ("drill dcell,6,3", "choose a smaller size"),
        ("route dcell,4,1 h0 h20", "use servers h0 to h19"),
        ("ring dcell,4,1 --fail h0-h1", "h0 has h0-w0, h0-h4"),
        ("up hypercube,3 --broadcast hierarchical", "hierarchical broadcast needs"),
        ("drill octagon,2 --broadcast rings=2", "rings=K needs"),
        ("up dcell,4,2 --routing multipath", "at most 160"),
        ("up dcell,4,1 --bfd 100", "with a unit"),
        ("status --lab absent", "cellring up SPEC"),
        ("info missing.gml", "no file missing.gml"),
        ("export dcell,4,1 -o /absent/f.graphml", "No such file"),
        ("controller dcell,4,1 --listen nowhere", "127.0.0.1:6653"),
    ],
)
def test_bad_input_gets_one_line_with_its_cause(arguments, cause):
    done = cellring(*arguments.split(), status=2)
    assert done.stdout == ""
    assert cause in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_a_missing_program_is_named_with_its_package():
    bare = {**os.environ, "PATH": "/absent"}
    if os.geteuid() == 0:  # other users have the sbin folders searched for them
        assert "ovs-vswitchd" in cellring("up", "dcell,4,1", status=2, env=bare).stderr
    assert "sudo apt install" in cellring("doctor", status=2, env=bare).stdout
    assert cellring("verify", "hypercube,2", env=bare).stdout.startswith("verdict  ok")


def test_the_shell_completes_commands_and_options():
    def completions(*words):
        line = {"COMP_WORDS": " ".join(["cellring", *words]), "COMP_CWORD": str(len(words))}
        return cellring(env={**os.environ, "_CELLRING_COMPLETE": "complete_bash", **line}).stdout

    assert completions("dr").split() == ["drill", "draw"]
    assert completions("up", "--fr").split() == ["--framework"]
    assert completions("up", "hy").split() == ["hypercube,4"]
    assert completions("up", "--routing", "n").split() == ["native"]


def test_info_gives_the_dcell_papers_figures():
    result = cellring_json("info", "dcell,4,2", "--routing", "native")
    assert (round(result["mean_distance"], 2), round(result["mean_route"], 2)) == (4.87, 5.16)


def test_info_says_when_it_samples():
    for spec in ("buscube,30,25", "octagon,5000"):
        assert "sampled: 2,000 pairs" in cellring("info", spec).stdout
    beyond_search = cellring_json("info", "dcell,6,4", "--routing", "native")
    assert (beyond_search["mean_distance"], round(beyond_search["mean_route"])) == (None, 26)


def test_info_gives_what_a_rule_writer_needs():
    server = cellring_json("info", "dcell,4,1", "--server", "0.3")["server"]
    assert (server["bridge"], server["dpid"], server["mac"]) == ("s3", 4, "02:00:00:00:00:03")
    assert server["ports"] == {"1": "h3", "2": "w0", "3": "s16"}


def test_export(tmp_path):
    cellring("export", "dcell,4,1", "-o", tmp_path / "f.graphml")
    graph = nx.read_graphml(tmp_path / "f.graphml")
    assert (len(graph), graph.number_of_edges(), graph.nodes["w0"]["kind"]) == (25, 30, "switch")
    assert (graph.nodes["h19"]["label"], graph.nodes["h19"]["ip"]) == ("4.3", "10.0.19.1")


def test_route():
    assert cellring_json("route", "dcell,4,1", "0.0", "4.3")["path"] == ["h0", "h3", "h16", "h19"]
    assert len(cellring_json("route", "hypercube,4", "0000", "0101", "--disjoint")["paths"]) == 4
    assert (
        cellring_json("route", "hypercube,3", "h0", "h7", "--fail", "1**", status=1)["path"] is None
    )


def test_ring():
    assert cellring_json("ring", "hypercube,3")["order"] == [
        f"h{n}" for n in (0, 1, 3, 2, 6, 7, 5, 4)
    ]
    path = cellring_json("ring", "dcell,4,1", "--from", "h2", "--to", "h9", "--fail-hop", "h2-h3")
    assert (path["kind"], path["order"][0], path["order"][-1], path["hops"]) == (
        "path",
        "h2",
        "h9",
        19,
    )
    refused = cellring_json("ring", "hypercube,3", "--from", "000", "--to", "011", status=1)
    assert refused["hamiltonian"] == "impossible"
    halves = cellring_json("ring", "octagon,1", "--fail", "1.1-1.2", "--fail", "4.1-4.2")
    assert [len(each["order"]) for each in (halves, *halves["other_parts"])] == [4, 4]


def test_hypercube_commands():
    assert cellring_json("embed", "4x4")["points"]["2,3"] == "1110"
    assert cellring_json("automorphism", "000-001", "110-100")["map"]["011"] == "101"


def test_a_failed_verification_shows_its_trace():
    shown = cellring("verify", "dcell,4,1", "--no-protection", "--failures", "1", status=1).stdout
    assert all(part in shown for part in ("blackhole", " cut", "table=0", "bucket 1", "FAILED"))


@pytest.mark.parametrize(
    "spec",
    [
        "dcell,4,1",
        "dcell,3,0",
        "hypercube,3",
        "octagon,2",
        "buscube,3,2",
        "bcube,3,1",
        "ficonn,4,2",
    ],
)
def test_draw(tmp_path, spec):
    cellring(
        "draw", spec, "--ring", "--route", "h0", "h2", "--fail", "h1", "-o", tmp_path / "f.svg"
    )
    picture = (tmp_path / "f.svg").read_text()
    assert all(legend in picture for legend in ("broadcast ring", "h0 to h2", "failed"))


def test_small_commands_load_no_heavy_library():
    route = "app(['route', 'dcell,4,1', 'h0', 'h9'], standalone_mode=False)"
    script = f"import sys; from cellring.cli import app; {route}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "networkx", "matplotlib", "mininet", "os_ken"} & set(loaded)


@pytest.mark.parametrize(
    ("command", "how"),
    [
        ("verify hypercube,6 --failures 3", signal.SIGTERM),
        ("study routing dcell,3,2 --trials 9000", signal.SIGKILL),
        ("study routing dcell,3,2 --trials 9000", signal.SIGINT),
    ],
)
def test_workers_end_with_their_command(command, how):
    with subprocess.Popen([CELLRING, *command.split()], stderr=subprocess.PIPE) as process:
        workers = wait_until(lambda: children_of(process.pid))
        process.send_signal(how)
        wait_until(lambda: all(map(has_ended, workers)), timeout=20)
        assert b"Traceback" not in process.stderr.read()


def study(*arguments):
    rows = cellring_json("study", *arguments)["rows"]
    return {(row["rate"], row["measure"], row["series"]): row for row in rows}


def test_the_cycle_study_is_seeded_and_keeps_its_outcomes_apart(tmp_path):
    arguments = ("cycles", "hypercube,4", "--fail", "servers", "--rates", "0,10%", "--trials", "60")
    rows = study(*arguments, "-o", tmp_path)
    shares = [
        rows[0.1, "share of trials", name] for name in ("found", "proved impossible", "undecided")
    ]
    assert rows == study(*arguments)
    assert sum(row["mean"] for row in shares) == pytest.approx(1)
    assert 0 < shares[0]["low"] < shares[0]["mean"] < shares[0]["high"] < 1
    assert (
        len(list(csv.DictReader((tmp_path / "cycles-servers.csv").read_text().splitlines()))) == 6
    )
    assert "exists" in cellring("study", *arguments, "-o", tmp_path, status=2).stderr


def test_the_routing_study_ranks_the_schemes():
    rows = study("routing", "dcell,3,2", "--rates", "5%", "--trials", "10")
    names = ("native, unrepaired", "protection alone", "native", "shortest")
    delivered = [rows[0.05, "share of pairs delivered", name]["mean"] for name in names]
    assert delivered[0] < delivered[1] <= delivered[2] == delivered[3]
    assert (
        rows[0.05, "stretch", "protection alone"]["mean"]
        > rows[0.05, "stretch", "native"]["mean"]
        > 1
    )


def test_the_broadcast_study_counts_hops():
    rows = study("broadcast", "dcell,4,1", "--rates", "0", "--trials", "2")
    modes = ("ring", "rings=2", "hierarchical", "tree", "flooding")
    assert [rows[0, "hops sent", mode]["mean"] for mode in modes] == [19, 19, 19, 19, 61]
    assert [rows[0, "hops to the last server", mode]["mean"] for mode in modes] == [19, 19, 3, 3, 3]
