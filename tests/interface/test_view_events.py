import time

from cellring.pictures.scene import failures
from cellring.view.events import MAX_EVENTS, EventLog


def note(log, faults=(), controller="running", repairs=(), errors=()):
    situation = {"faults": list(faults), "controller": controller}
    log.note_changes(situation, {"repairs": repairs, "errors": errors})


def texts(log):
    return [event["text"] for event in log.events()]


def test_each_change_is_logged_once():
    earlier = {"heard_at": 0.0, "confirmed_at": 0.5, "rules_sent": 1}
    log = EventLog()
    now = time.monotonic()
    repair = {"heard_at": now, "confirmed_at": now + 0.035, "rules_sent": 1200}
    note(log, failures(["h0"]), repairs=[earlier])
    for _ in range(2):
        note(log, failures(["h1-h2"]), "stopped", [earlier, repair], ["s3: no answer"])
    assert texts(log) == [
        "before the view began: h0 failed",
        "h0 restored",
        "h1-h2 failed",
        "repaired in 35 ms, 1,200 rules sent",
        "controller stopped",
        "s3: no answer",
    ]
    note(log, failures(["h1-h2"]), "running", [repair | {"confirmed_at": now + 1}])
    assert texts(log)[-2:] == ["controller running", "repaired in 1,000 ms, 1,200 rules sent"]


def test_a_pattern_takes_one_line_and_the_log_is_bounded():
    log = EventLog()
    note(log)
    for _ in range(MAX_EVENTS):
        note(log, failures(f"h{server}" for server in range(20)))
        note(log)
    assert len(log.events()) == MAX_EVENTS
    assert texts(log)[-2] == "h0, h1, h2, h3, h4, h5, h6, h7 and 12 more failed"
