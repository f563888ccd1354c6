import json
from itertools import combinations, product
from xml.etree import ElementTree

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from cellring import fabric
from cellring.pictures.embedding import picture_script, picture_style
from cellring.pictures.labels import Box, Space
from cellring.pictures.layout import layout_of
from cellring.pictures.scene import failures, scene_of
from tests.helpers import ROOT, cellring

BOXES = """elements => elements.map(element => element.getBoundingClientRect().toJSON())"""
MARKUP = '<img src=x onerror="alert(1)">'


@given(st.lists(st.complex_numbers(max_magnitude=60), min_size=1, max_size=15))
def test_labels_never_overlap(places):
    space = Space()
    centres = [space.take_nearest(Box(place, width=25, height=18)) for place in places]
    assert centres[0] == places[0]
    for one, other in combinations(centres, 2):
        assert abs((one - other).real) > 24.9 or abs((one - other).imag) > 17.9


def test_draw_fails_a_leafs_cable_and_not_the_leaf(tmp_path):
    cellring("draw", "leafspine,2,2,2", "--fail", "w0-h0", "-o", tmp_path / "f.svg")
    picture = (tmp_path / "f.svg").read_text()
    assert "h0-w0 failed" in picture
    assert "h0 failed" not in picture


def test_a_layout_of_format_1_makes_a_scene():
    layout = json.loads((ROOT / "tests/interface/format_1/result.json").read_text())["layout"]
    scene = scene_of(layout)
    assert [node["name"] for node in scene["nodes"]] == list(layout["nodes"])
    assert all(set(cable["ends"]) <= set(layout["nodes"]) for cable in scene["cables"])


def show(tab, spec, state, count=1):
    data = json.dumps([scene_of(layout_of(fabric(spec))), state]).replace("<", "\\u003c")
    return tab.show(
        f"""<!doctype html><style>{picture_style()}</style>{"<figure></figure>" * count}
        <script>{picture_script()}
        const [scene, state] = {data};
        const pictures = [...document.querySelectorAll("figure")].map(
          (element) => new FabricPicture(element, scene));
        pictures[0].show(state);
        </script>"""
    )


def faults_of_every_kind(spec):
    built = fabric(spec)
    cables = [built.cable_name(cable) for cable in built.cables]
    return [
        *failures([cables[0], built.name(built.servers // 2)]),
        {"name": cables[len(cables) // 4], "kind": "silent"},
        {"name": cables[-len(cables) // 4].replace("-", ">"), "kind": "one-way"},
        {"name": cables[-1], "kind": "degraded", "note": "loss 5%"},
    ]


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
    return min(across, down) > 1


@pytest.mark.parametrize(
    ("spec", "width"),
    [
        ("dcell,4,1", 390),
        ("dcell,4,2", 1000),
        ("octagon,2", 800),
        ("buscube,4,3", 800),
        ("fattree,4", 800),
        (str(ROOT / "examples/backbone.edges"), 390),
    ],
    ids=lambda value: str(value).rpartition("/")[2],
)
def test_marks_cover_no_name_and_nothing_is_clipped(tab, spec, width):
    tab.page.set_viewport_size({"width": width, "height": 800})
    faults = faults_of_every_kind(spec)
    path = {"name": "a stream with a very long name " * 9, "nodes": ["h0"]}
    page = show(tab, spec, {"faults": faults, "paths": [path]})

    names = page.locator("[data-node] text").evaluate_all(BOXES)
    marks = page.locator("[data-mark] :is(rect, circle)").evaluate_all(BOXES)
    assert names
    assert marks
    assert not any(overlap(*pair) for pair in product(names, marks))
    (frame,) = page.locator("svg").evaluate_all(BOXES)
    for text in page.locator("svg text").evaluate_all(BOXES):
        assert frame["left"] - 1 <= text["left"] <= text["right"] <= frame["right"] + 1
        assert frame["top"] - 1 <= text["top"] <= text["bottom"] <= frame["bottom"] + 1
    for fault in faults:
        expect(page.locator("[data-layer=legend]")).to_contain_text(fault["name"])
    assert tab.overflow() <= 0
    assert tab.errors == []


def test_a_short_cable_of_a_large_fabric_is_tagged_and_can_be_found(tab):
    page = show(tab, "dcell,4,2", {"faults": failures(["h200-w50"])})
    expect(page.locator("[data-mark] text")).to_have_text("h200-w50 failed")
    expect(page.locator("[data-node][data-fault]")).to_have_count(0)

    page.get_by_role("searchbox").fill(fabric("dcell,4,2").ip(201))
    page.keyboard.press("Enter")
    expect(page.locator("[data-node=h200]")).to_contain_text("h20010.0.0")
    page.mouse.move(*tab.middle_of("[data-node=h200]"))
    expect(page.locator(".picture-tip")).to_contain_text("port 2 to w50")


def test_pictures_on_one_page_keep_apart(tab):
    page = show(tab, "dcell,4,1", {"faults": failures(["h7"])}, count=2)
    first, second = page.locator("figure").all()
    first.locator("svg").press("+")
    expect(first.locator("svg")).to_have_class("picture-zoomed")
    expect(second.locator("[data-node]")).to_have_count(25)
    expect(second.locator("[data-fault]")).to_have_count(0)


def test_a_saved_picture_stands_alone_and_keeps_labels_as_text(tab):
    page = show(tab, nx.cycle_graph([MARKUP, "b", "c"]), {"load": {"h0-h1": 2}, "load_unit": "MB"})
    page.mouse.move(*tab.middle_of("[data-node=h0]"))
    expect(page.locator(".picture-tip")).to_contain_text(MARKUP)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save SVG").click()
    assert download.value.suggested_filename == "fabric.svg"

    saved = ElementTree.fromstring(page.evaluate("pictures[0].toSVG()"))
    assert saved.tag == "{http://www.w3.org/2000/svg}svg"
    assert "load, up to 2 MB" in saved.itertext()
    assert any(text.startswith("<img src") for text in saved.itertext())
    expect(page.locator("img")).to_have_count(0)

    page.emulate_media(media="print")
    expect(page.get_by_role("searchbox")).to_be_hidden()
    expect(page.locator("svg")).to_be_visible()
