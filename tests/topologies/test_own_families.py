"""Families from a user's file or an installed package."""

import json

import networkx as nx
import pytest

from cellring import InputError, fabric, graph, info, ring
from cellring.parcel import pack, unpack
from tests.helpers import ROOT, cellring, cellring_json

TORUS = ROOT / "examples/torus.py"

LINE = """
from cellring.topologies import Ring
from cellring.topologies.model.digits import DottedFabric

class Line(DottedFabric):
    servers, radices = 3, [3]
    cabled = [[1], [0, 2], [1]]
    def attached(self, node): return self.cabled[node]
    def position(self, node): return node, 0
    {}
"""


@pytest.mark.parametrize("name", ["torus", "Torus"])
def test_the_torus_example(name):
    spec = f"{TORUS}:{name},3,columns=5"
    assert nx.is_isomorphic(graph(spec), nx.grid_2d_graph(3, 5, periodic=True))
    assert ring(spec)["kind"] == "cycle"
    assert unpack(pack(fabric(spec))).cables == fabric(spec).cables


def test_a_subclass_has_its_own_routes():
    facts = info(f"{TORUS}:Torus,4,5")
    assert facts["diameter"] == 4
    path = cellring_json("route", f"{TORUS}:Torus,4,5", "0.0", "1.3", "--routing", "native")["path"]
    assert path == ["h0", "h4", "h3", "h8"]


def test_arguments_are_typed_and_prints_do_not_spoil_json(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "import networkx\ndef build(*given):\n print(given)\n return networkx.path_graph(2)"
    )
    done = cellring("info", f"{file}:build,4,0.5,Wide,false", "--json")
    assert json.loads(done.stdout)["servers"] == 2
    assert "(4, 0.5, 'Wide', False)" in done.stderr


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def Line(): return 3", "returned 3"),
        ("def Line():\n 1 / 0", r"ZeroDivisionError.*mine.py, line 2"),
        ("def Line(size): pass", "missing 1 required"),
        ("def Line(:", "SyntaxError"),
        ("def Lime(): pass", "did you mean Lime"),
        (LINE.format("cabled = [[1], [2], [1]]"), r"attached\(1\) does not list 0"),
        (LINE.format("cabled = [[1], [0], []]"), "disconnected"),
        (LINE.format("switches, cabled = 2, [[3], [3], [4], [0, 1, 4], [2, 3]]"), "routing_sw"),
        (LINE.format("def ring(self): return Ring('cycle', [0, 1, 2])"), "steps from 2 to 0"),
    ],
)
def test_mistakes_are_named(tmp_path, code, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(InputError, match=message):
        fabric(f"{tmp_path}/mine.py:Line")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "wheels-1.dist-info").mkdir()
    (tmp_path / "wheels-1.dist-info/METADATA").write_text("Name: wheels\nVersion: 1\n")
    entries = "[cellring.families]\nwheel = networkx:wheel_graph\nbroken = no_such_module:build\n"
    (tmp_path / "wheels-1.dist-info/entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path)


def test_a_package_adds_a_family(installed):
    assert fabric("wheel,6").cable_count == 10
    with pytest.raises(InputError, match="did you mean wheel"):
        fabric("whel,6")
    with pytest.raises(InputError, match="No module named"):
        fabric("broken")


def test_a_graph_file_never_runs_code(tmp_path, installed, monkeypatch):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    monkeypatch.setattr(nx, "wheel_graph", lambda: (tmp_path / "ran").touch())
    for name in (f"{tmp_path}/mine.py:build", "wheel"):
        nx.write_graphml(nx.Graph([("a", "b")], name=name), tmp_path / "named.graphml")
        assert fabric(tmp_path / "named.graphml").servers == 2
    assert not (tmp_path / "ran").exists()
