"""Loss, queues and grey faults as graph files, drill files and Python give them."""

import pytest

from cellring import InputError, LabOptions, fabric, route, verify, with_cables
from cellring.drills.planning import plan
from cellring.drills.setting import Setting
from cellring.topologies.formats.export import write_graph
from cellring.topologies.model.cable_settings import CableSettings
from tests.topologies.graph_files import read

DRILL = """\
topology: hypercube,3
duration: 5s
traffic: {kind: udp, from: h0, to: h1}
cables:
  - {cables: 00*, bandwidth: 10Mbit, queue: 20}
  - {cables: [h0-h1], bandwidth: 1Mbit, loss: 0.5%, weight: 9}
events:
  - {at: 1s, degrade: h0>h2, loss: 5%}
"""


def scenario(folder, text):
    (folder / "drill.yaml").write_text(text)
    return plan(folder / "drill.yaml", False, Setting(None, {}))


def test_later_entries_win_and_a_pattern_stands_for_its_servers_cables(tmp_path):
    planned = scenario(tmp_path, DRILL)
    settings = planned.fabric.cable_settings
    assert settings[0, 1] == CableSettings(bandwidth=1, weight=9, loss=0.5, queue=20)
    assert settings[1, 5] == CableSettings(bandwidth=10, queue=20)
    assert len(settings) == 5
    assert planned.rounds[0].events[0].settings == CableSettings(loss=5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("queue: 20", "queue: 0", "5: .*from 1 to 10,000 packets"),
        ("queue: 20", "qeue: 20", "5: .*did you mean queue"),
        ("0.5%", "0.5", "6: .*not a percentage"),
        ("weight: 9", "weight: nan", "6: .*weight must be"),
        ("[h0-h1]", "h0-h3", "6: .*has no cable"),
        ("loss: 5%", "loss: 101%", "8: .*from 0 to 100%"),
        (", loss: 5%", "", "8: .*`degrade` takes"),
        ("degrade:", "fail:", "8: .*go with `degrade`"),
        ("h0>h2", "h0>h3", "8: .*has no cable"),
        ("h0>h2", "controller", "8: .*only cables"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        scenario(tmp_path, DRILL.replace(old, new))


@pytest.mark.parametrize("options", [{"loss": -1}, {"loss": True}, {"queue": 2.5}, {"queue": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        LabOptions(**options)


def test_weights_steer_a_family_and_leave_the_original_alone():
    plain = fabric("dcell,3,1")
    assert route(plain, "h0", "h3") == ["h0", "h3"]
    weighted = with_cables(plain, [{"cables": "h0-h3", "weight": 50}])
    assert len(route(weighted, "h0", "h3")) > 2
    assert route(plain, "h0", "h3") == ["h0", "h3"]
    assert verify(weighted, failures=1)["ok"]


@pytest.mark.parametrize("suffix", [".graphml", ".dot", ".json"])
def test_loss_and_queue_columns_are_read_and_exported(tmp_path, suffix):
    own = read(tmp_path, "f.csv", "from,to,loss (%),queue / a,b,0.5,100 / b,c,2%,")
    assert own.cable_settings == {
        (0, 1): CableSettings(loss=0.5, queue=100),
        (1, 2): CableSettings(loss=2),
    }
    write_graph(own, tmp_path / f"copy{suffix}")
    assert fabric(tmp_path / f"copy{suffix}").cable_settings == own.cable_settings


def test_a_loss_with_no_unit_and_a_queue_in_bytes_are_left_out(tmp_path):
    own = read(tmp_path, "f.csv", "from,to,loss,queue / a,b,0.05,64kB")
    assert not own.cable_settings
    assert "no unit, such as %" in own.notes[-1]
