"""The live view, as its command serves it, in a real browser."""

import json
import signal
import socket
import subprocess
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import networkx as nx
import pytest
from playwright.sync_api import expect

from cellring import Lab, queries, write_rules
from tests.helpers import CELLRING, ROOT, cellring, wait_until

MARKUP = '<img src=x onerror="alert(1)">'


@contextmanager
def view_of(lab):
    command = [CELLRING, "view", "--lab", lab.name, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130


@pytest.fixture(scope="module")
def lab():
    with Lab("dcell,3,1") as running:
        yield running


@pytest.fixture(scope="module")
def url(lab):
    with view_of(lab) as address:
        yield address


@pytest.fixture
def page(tab, lab, url):
    tab.page.goto(url)
    expect(tab.page.locator("#summary")).to_have_text("no faults, controller running")
    yield tab.page
    lab.restore("all")
    lab.wait_converged()
    assert all(address.startswith(url) for address in tab.requested)


def click(tab, selector):
    tab.page.mouse.click(*tab.middle_of(selector))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def probe(page, source, target):
    page.get_by_label("Probe from").fill(source)
    page.get_by_label("Probe to").fill(target)
    press(page, "Probe")


def ask(url, path, action=None, **headers):
    """The status and text of the view's answer to a request with no browser behind it."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        body = None if action is None else json.dumps(action)
        connection.request("POST" if body else "GET", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_clicks_cut_and_restore(tab, page, lab):
    ring = page.locator("[data-ring] path").first
    whole_ring = ring.get_attribute("d")
    click(tab, "[data-cable=h2-h9]")
    expect(page.locator("[data-mark=h2-h9]")).to_have_text("h2-h9 failed")
    assert lab.wait_converged()["faults"] == ["h2-h9"]
    expect(ring).not_to_have_attribute("d", whole_ring)
    expect(page.locator("#events")).to_contain_text("repaired in")

    click(tab, "[data-cable=h2-h9]")
    expect(page.locator("[data-mark]")).to_have_count(0)
    assert lab.wait_converged()["faults"] == []
    expect(ring).to_have_attribute("d", whole_ring)

    click(tab, "[data-node=w1]")
    expect(page.locator("[data-node=w1]")).to_have_attribute("data-fault", "failed")
    page.get_by_label("fails silently").check()
    click(tab, "[data-node=h7]")
    expect(page.locator("[data-node=h7]")).to_have_attribute("data-fault", "silent")
    assert lab.faults().silenced == {7}
    press(page, "Restore all")
    wait_until(lambda: not lab.faults().components)
    assert tab.errors == []


def test_changes_made_elsewhere_appear(page, lab):
    lab.fail("h0-h3", "h0-w0", "h7>w2")
    lab.degrade("h4", bandwidth="1Mbit")
    lab.run("s11", "ip", "link", "set", "s11-eth2", "down")
    expect(page.locator("#faults span")).to_have_text(
        [
            "h0-h3 failed",
            "h0-w0 failed",
            "h11-w3 failed: taken down by hand",
            "h7>w2 failed one way",
            "h4 degraded: bandwidth 1Mbit",
        ]
    )
    expect(page.locator("[data-mark]")).to_have_count(5)
    expect(page.locator("[data-node][data-fault]")).to_have_count(0)  # h0 has only lost its cables


def test_a_probe_shows_the_detour_with_the_controller_stopped(tab, page, lab):
    page.get_by_label("picks two servers").check()
    click(tab, "[data-node=h0]")
    click(tab, "[data-node=h3]")
    expect(page.locator("#path")).to_have_text("h0 → h3")
    expect(page.locator("[data-load=h0-h3]")).to_have_count(1)

    press(page, "Stop controller")
    expect(page.locator("#summary")).to_contain_text("controller stopped")
    lab.fail("h0-h3")
    detour = lab.trace("h0", "h3")["nodes"]
    assert len(detour) > 2
    expect(page.locator("[data-path]")).to_have_attribute("data-path", " ".join(detour))
    expect(page.locator("[data-load=h0-w0]")).to_have_count(1)

    lab.fail("h3")
    expect(page.locator("#path")).to_have_class("bad")
    expect(page.locator("#loss")).to_contain_text("longest outage")
    press(page, "Start controller")
    wait_until(lambda: lab.status(read_bridges=False)["controller"] == "running")
    press(page, "Stop")
    expect(page.locator("[data-path]")).to_have_count(0)


def test_a_real_broadcast_goes_round_the_ring(page, lab, url):
    order = lab.status()["ring"]["order"]
    action = {"do": "broadcast", "source": order[0]}
    broadcast = json.loads(ask(url, urlsplit(url).path + "actions", action)[1])["result"]
    assert broadcast["ok"]
    visited = [node for _, node in broadcast["crossings"] if node.startswith("h")]
    assert visited[:11] == order[1:]

    page.emulate_media(reduced_motion="reduce")
    press(page, "Send a broadcast")
    expect(page.locator("[data-layer=trail] [data-glow]")).to_have_count(11)
    expect(page.locator("#broadcast")).to_contain_text("reached 11 of 11")


def test_a_probe_that_is_cut_off_shows_no_delay(page, lab):
    probe(page, "h0", "h5")
    expect(page.locator("#probe-details")).to_contain_text("delay")
    lab.fail("h5")
    expect(page.locator("#probe-details")).to_have_text("h0 to h5, 100 a second")
    press(page, "Stop")


def test_every_ring_is_drawn_as_the_controller_planned_it(tab, tmp_path):
    nx.write_edgelist(nx.complete_graph(6), graph := tmp_path / "six.edges", data=False)
    with Lab(str(graph), broadcast="rings=2") as lab, view_of(lab) as url:
        tab.page.goto(url)
        expect(tab.page.locator("#title")).to_have_text(f"six.edges · lab {lab.name}")
        expect(tab.page.locator("[data-ring]")).to_have_count(2)
        second = tab.page.locator("[data-ring='1'] path").first
        whole = second.get_attribute("d")
        lab.fail("h5")
        expect(second).not_to_have_attribute("d", whole)
        planned = queries.ring(lab.fabric, fail=["h5"], count=2)
        assert lab.wait_converged()["ring"]["other_rings"] == planned["other_rings"]


def test_the_keyboard_alone_cuts_and_restores(page, lab):
    def tab_to(target):
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    tab_to(page.get_by_role("searchbox"))
    page.keyboard.type("0.0-1.0\n")
    expect(page.locator("#found")).to_contain_text("cable h0-h3; h0 (0.0), port 3")
    tab_to(page.get_by_role("button", name="Fail", exact=True))
    page.keyboard.press("Enter")
    wait_until(lambda: lab.faults().failed == {(0, 3)})
    expect(page.locator("#faults li")).to_have_count(1)
    tab_to(page.get_by_role("button", name="Restore h0-h3"))
    page.keyboard.press("Space")
    wait_until(lambda: not lab.faults().failed)
    expect(page.get_by_role("button", name="Restore all")).to_be_focused()


def test_it_fits_a_phone_and_a_printed_page(tab, page):
    page.set_viewport_size({"width": 390, "height": 800})
    wait_until(lambda: page.locator("#picture svg").evaluate("e => e.viewBox.baseVal.width") < 390)
    click(tab, "[data-node=h5]")
    expect(page.locator("#faults")).to_contain_text("h5 failed")
    assert tab.overflow() <= 0
    page.emulate_media(media="print")
    expect(page.locator("button:visible")).to_have_count(0)
    picture, panels = (page.locator(each).bounding_box() for each in ("#picture svg", "#panels"))
    assert 200 < picture["y"] + picture["height"] <= panels["y"]


def test_requests_need_the_secret_the_host_and_the_origin(tab, lab, url):
    address = urlsplit(url)
    home, cut = address.path, {"do": "fail", "name": "h0-h3"}
    assert address.hostname == "127.0.0.1"
    for path in ("/", "/lab.json", "/news", home[:-2] + "/", "/%C3%A9/"):
        assert ask(url, path)[0] == 403
    assert ask(url, "/actions", cut)[0] == 403
    for wrong in ({"Host": "localhost:1"}, {"Origin": "http://localhost"}, {"Origin": "null"}):
        assert ask(url, home, **wrong)[0] == 403
        assert ask(url, home + "news", **wrong)[0] == 403
        assert ask(url, home + "actions", cut, **wrong)[0] == 403
    assert ask(url, home + "../server.py")[0] == 404

    # Another page that has learnt the secret is refused too.
    other_page = tab.show(f'<form method="post" action="{url}actions"><button>Send</button></form>')
    press(other_page, "Send")
    expect(other_page.locator("body")).to_contain_text("no requests from other pages")
    assert other_page.goto(f"http://{address.netloc}/").status == 403
    assert lab.status()["faults"] == []


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        ({"do": "exec", "name": "h0"}, "not an action"),
        ({"do": "fail", "name": ["h0"]}, "name: Input should be a valid string"),
        ({"do": "fail", "name": "h0; reboot"}, "nothing called 'h0; reboot'"),
        ({"do": "start probe", "source": "h0", "target": "0.0"}, "two different servers"),
        ({"do": "broadcast", "source": "w0"}, "w0 is a switch"),
    ],
)
def test_bad_actions_are_explained(url, action, complaint):
    status, text = ask(url, urlsplit(url).path + "actions", action)
    assert status == 400
    assert complaint in json.loads(text)["error"]


def test_the_command_explains_a_missing_lab_and_a_taken_port(lab):
    assert "no lab called absent" in cellring("view", "--lab", "absent", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = cellring("view", "--lab", lab.name, "--port", port, status=2)
    assert f"port {port}: address already in use" in refused.stderr


def test_own_labels_stay_text_under_fixed_rules_until_the_lab_ends(tab, tmp_path):
    graph, page = nx.cycle_graph([MARKUP, "b", "c"]), tab.page
    write_rules(graph, tmp_path / "<img>")
    with Lab(graph, rules=tmp_path / "<img>") as lab, view_of(lab) as url:
        page.goto(url)
        expect(page.locator("#controller")).to_have_text("the rules in <img>")
        expect(page.locator("#switch-controller")).to_be_hidden()
        page.get_by_role("searchbox").fill("onerror")
        page.keyboard.press("Enter")
        expect(page.locator("#found")).to_contain_text(MARKUP)
        probe(page, MARKUP, "<img>")
        expect(page.locator("#complaint")).to_contain_text("nothing called '<img>'")
        probe(page, MARKUP, "b")
        expect(page.locator("#path")).to_have_text("h0 → h1")
        expect(page.locator("img")).to_have_count(0)

        lab.down()
        expect(page.locator("#banner")).to_contain_text("has ended")
        expect(page.get_by_role("button", name="Restore all")).to_be_disabled()
        page.reload()
        expect(page.locator("#banner")).to_contain_text("has ended")


def test_a_users_app_on_switches_until_the_view_stops(tab):
    page, app = tab.page, ROOT / "examples/shortest_path_app.py"
    with Lab("leafspine,2,2,1", app=app, observe_links=True) as lab:
        with view_of(lab) as url:
            page.goto(url)
            expect(page.locator("#controller")).to_contain_text("shortest_path_app.py: running")
            probe(page, "h0", "h1")
            expect(page.locator("#probe-details")).to_contain_text("delay")
            expect(page.locator("#path")).to_contain_text("w1 → h1")
        expect(page.locator("#banner")).to_contain_text("lost its server")
        assert lab.status()["controller"] == "running"
