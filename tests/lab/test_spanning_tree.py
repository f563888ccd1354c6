"""Ryu's spanning-tree app. Its timers take over a minute, so it has a file to itself."""

from cellring import drill
from tests.lab.support import network_failures


def test_it_passes_a_drill(tmp_path):
    (tmp_path / "triangle.edges").write_text("a b\nb c\nc a\n")
    (tmp_path / "drill.yaml").write_text("""
        topology: triangle.edges
        app: ryu.app.simple_switch_stp_13
        duration: 45s
        traffic: {kind: udp, from: a, to: c, rate: 10}
        events: {at: 1s, fail: {used_by: 1}}
    """)
    result = drill(tmp_path / "drill.yaml")
    assert network_failures(result) == []
    assert result["controlled_by"] == "ryu.app.simple_switch_stp_13"
    assert "ryu" in result["versions"]
    # A port listens for 15 s and learns for 15 s, both at the start and after the cut.
    assert result["warm_up_s"] > 20
    assert result["events"][0]["outage_ms"] > 20_000
    assert result["load"]["h1-h2"]["frames"] > 50  # it went round, and did not undo the cut
