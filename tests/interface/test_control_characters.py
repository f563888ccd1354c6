"""Control characters in names and paths reach neither a terminal nor an XML file."""

import re
from io import BytesIO
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import cellring
from cellring.cli import app
from cellring.pictures import charts
from cellring.pictures.fabric import draw_fabric
from cellring.pictures.layout import layout_of
from cellring.pictures.scene import scene_of

ODD = "a\x1b[2J\x07\x9bz"


def assert_safe_to_print(text):
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text), repr(text)


@pytest.fixture(autouse=True)
def in_a_folder_with_an_odd_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"{ODD}.edges").write_text(f"{ODD} b\nb c\nc {ODD}\n")


@pytest.mark.parametrize(
    "call",
    [
        lambda: cellring.fabric(f"dcell,{ODD}"),
        lambda: cellring.fabric(f"missing{ODD}.edges"),
        lambda: cellring.route(f"{ODD}.edges", "b", "nowhere"),
        lambda: cellring.route("dcell,4,1", "h0", "h1", fail=f"{ODD}*"),
        lambda: cellring.verify("dcell,4,1", broadcast=f"rings={ODD}"),
    ],
)
def test_errors_spell_them_out(call):
    with pytest.raises(cellring.InputError) as refusal:
        call()
    assert_safe_to_print(str(refusal.value))
    assert r"a\x1b[2J\x07\x9bz" in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "status", "written"),
    [
        (["info", f"{ODD}.edges", "--server", ODD], 0, None),
        (["route", f"{ODD}.edges", ODD, "b", "--fail", "b"], 1, None),
        (["export", f"{ODD}.edges", "-o", f"{ODD}.graphml"], 0, f"{ODD}.graphml"),
        (["draw", f"{ODD}.edges", "--route", ODD, "b", "-o", f"{ODD}.svg"], 0, f"{ODD}.svg"),
        (
            ["study", "cycles", f"{ODD}.edges", "--trials", "1", "--rates", "0", "-o", ODD],
            0,
            f"{ODD}/cycles-cables.svg",
        ),
    ],
    ids=["info", "route", "export", "draw", "study"],
)
def test_commands_print_none_and_write_well_formed_files(arguments, status, written):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == status
    assert_safe_to_print(result.output)
    if written:
        assert len(ElementTree.parse(written).getroot()) > 0


@pytest.mark.parametrize(
    "draw",
    [
        lambda: charts.bars([charts.Bar(ODD, 1)], ODD),
        lambda: charts.timeline(
            {"step": 1, "timelines": [{"name": ODD, "lost": [0, 1]}]}, [{"at": 1, "name": ODD}]
        ),
        lambda: draw_fabric(
            scene_of(layout_of(cellring.fabric("hypercube,1"))),
            {"paths": [{"name": ODD, "nodes": ["h0", "h1"]}]},
        ),
    ],
    ids=["bars", "timeline", "fabric"],
)
def test_pictures_of_named_streams_and_events_are_well_formed(draw):
    svg = BytesIO()
    draw().savefig(svg, format="svg")
    assert ElementTree.fromstring(svg.getvalue()).tag.endswith("svg")
    assert b"a [2J z" in svg.getvalue()
