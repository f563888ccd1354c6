"""A report's page in a real browser: on a desktop, on a phone and in print."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from cellring.reports.folder import load
from cellring.reports.page import page
from tests.browser import FILE_ADDRESS
from tests.interface.stored_drills import played

HOSTILE = "=</script><img/src=x/onerror=alert(1)>\"'{{7*7}}" + "W" * 60
A4_WIDTH = 718  # pixels, within margins of 1 cm


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """A released result, compared with one whose title, stream and server have hostile names."""
    folder = tmp_path_factory.mktemp("page")
    (folder / "map.edges").write_text(f"Wien Graz\nGraz Linz\nLinz Wien\nLinz {HOSTILE}\n")
    text = f"""
        # {HOSTILE}
        topology: map.edges
        duration: 1s
        traffic:
          - {{kind: udp, from: Wien, to: Graz, rate: 100, name: {json.dumps(HOSTILE)}}}
          - {{kind: all-to-all}}
        events: [{{at: 0.2s, fail: h2-h3}}, {{at: 0.3s, restore: all}}, {{at: 0.5s, fail: h0-h1}}]
    """
    result = played(folder, text, lambda name, time, _: name == HOSTILE and 0.5 <= time < 0.8)
    result["load"] = {"h2-h3": {"frames": 1, "bytes": 10**6}}
    released = load(Path(__file__).with_name("format_1"))
    return page({HOSTILE: result, "/home/author/released": released})


def test_users_text_stays_text_and_nothing_is_fetched(tab, shown):
    view = tab.show(shown)
    assert view.locator("h1").all_inner_texts() == [
        "2 of 2 runs passed",
        f"Passed: {HOSTILE}, on map.edges",
        "Passed: released, on hypercube,2",
    ]
    expect(view.locator(".lead").first).to_contain_text(f"{HOSTILE} missed 30 of 100 packets")
    assert view.locator("img:not(.chart img), [onerror]").count() == 0
    assert [each for each in tab.requested if not each.startswith("data:")] == [FILE_ADDRESS]
    assert tab.errors == []


def test_the_slider_opens_at_the_worst_event_and_moves_the_picture(tab, shown):
    steps = tab.show(shown).locator(".steps").first

    def seen():
        marks = steps.locator(".on-screen [data-mark]").all()
        title = steps.locator(".step strong:visible").inner_text()
        return title.split(" (")[0], [mark.get_attribute("data-mark") for mark in marks]

    assert seen() == ("After fail h0-h1", ["h0-h1"])
    assert steps.locator("[data-path='h0 h2 h1']").count() == 1
    steps.get_by_role("slider").press("Home")
    assert seen() == ("At the start", [])
    steps.get_by_role("button", name="Next").click()
    assert seen() == ("After fail h2-h3", ["h2-h3"])


def test_every_table_and_figure_can_be_downloaded(tab, shown, tmp_path):
    view = tab.show(shown)
    assert view.locator("a[download$='.csv']").count() == view.locator("table").count()
    assert view.locator("a[download$='.svg'][href]").count() == view.locator("img").count()

    def saved(control):
        with view.expect_download() as download:
            control.first.click()
        return Path(download.value.path()).read_text()

    rows = list(csv.DictReader(saved(view.locator("a[download$='streams.csv']")).splitlines()))
    assert (len(rows), rows[0]["stream"], rows[0]["outage, ms"]) == (13, f"'{HOSTILE}", "300.0")
    for control in (view.get_by_text("Download SVG"), view.get_by_text("Save SVG")):
        assert ElementTree.fromstring(saved(control)).tag.endswith("svg")
    assert "topology: map.edges" in saved(view.get_by_text("Download YAML"))


def test_the_page_fits_a_phone(tab, shown):
    tab.page.set_viewport_size({"width": 390, "height": 800})
    tab.show(shown)
    assert tab.overflow() <= 0


def test_in_print_each_event_has_its_picture_with_its_caption(tab, shown):
    view = tab.show(shown)
    view.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    view.emulate_media(media="print")
    figures = view.locator(".steps").first.locator("figure")
    expect(figures.locator("svg:visible")).to_have_count(4)
    for figure, faults in zip(figures.all(), [0, 1, 0, 1], strict=True):
        caption, picture = (figure.locator(part).bounding_box() for part in ("figcaption", "svg"))
        assert 0 <= picture["y"] - caption["y"] - caption["height"] < 20
        assert figure.locator("[data-mark]").count() == faults
        expect(figure).to_have_css("break-inside", "avoid")
    for table in view.locator("table").all():
        expect(table.locator("thead")).to_have_css("display", "table-header-group")
    assert view.locator("input:visible, button:visible, a:visible").count() == 0
    assert tab.overflow() <= 0
