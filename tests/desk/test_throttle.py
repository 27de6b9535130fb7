from types import SimpleNamespace

from escalations.desk import throttle


def test_when_refreshes_have_had_their_share_a_tab_gets_its_news_at_a_later_look(agent, operator, monkeypatch):
    clock = SimpleNamespace(now=100, monotonic=lambda: clock.now)
    monkeypatch.setattr(throttle, "time", clock)
    agent.escalate()
    with throttle.refreshes.spending():
        clock.now += 1

    put_off = operator.pages.get("/desk/live/?seen=0")
    assert (put_off.status_code, put_off["Agency-Seen"]) == (204, "0")
    assert operator.pages.get("/desk/live/").status_code == 200
    clock.now += 11
    assert "Sync the ledger" in operator.pages.get("/desk/live/?seen=0").text
