from types import SimpleNamespace

from escalations.desk import throttle


def test_a_throttled_refresh_gets_its_changes_at_a_later_poll(agent, operator, monkeypatch):
    clock = SimpleNamespace(now=100, monotonic=lambda: clock.now)
    monkeypatch.setattr(throttle, "time", clock)
    agent.escalate()
    with throttle.refreshes.measure():
        clock.now += 1

    throttled = operator.pages.get("/desk/live/?seen=0")
    assert (throttled.status_code, throttled["Agency-Seen"]) == (204, "0")
    assert operator.pages.get("/desk/live/").status_code == 200
    clock.now += 11
    assert "Sync the ledger" in operator.pages.get("/desk/live/?seen=0").text
