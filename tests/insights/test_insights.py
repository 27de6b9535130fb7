"""A small history with known answers, counted live and from the rollups."""

from datetime import timedelta

import pytest

from escalations import clock
from escalations.audit.actions import seal_events
from escalations.duties import DUTIES
from escalations.insights import rollups
from escalations.models.insights import Rollup
from tests.support.callers import case_path

REVOKED, ODD = "401 Unauthorized: the API key was revoked", "It went oddly"
DONE = {"status": "done"}


def ago(days, minutes=0):
    noon = clock.now().replace(hour=12, minute=0, second=0, microsecond=0)
    return clock.set_to(noon - timedelta(days=days) + timedelta(minutes=minutes))


@pytest.fixture
def history(agent, make_agent, operator, other_queue):
    mailer = make_agent("mail-bot", supervisor=(boss := make_agent("boss")))
    with ago(60):
        agent.escalate(task_id="long-ago", cost_usd=100)
    with ago(5):
        make_agent("elsewhere", other_queue).escalate(cost_usd=100)
        errors = {"a": REVOKED, "b": REVOKED, "c": "403 Forbidden"}
        a, b, c = (agent.attempt(name, error=error, cost_usd=0.5)["escalation"] for name, error in errors.items())
        agent.attempt("retried", error="503 Service Unavailable", cost_usd=0.25)
        agent.attempt("fine", result=DONE, cost_usd=9)
    for minutes, case in [(4, a), (30, c)]:  # The first claim covers its incident: a and b.
        with ago(5, minutes):
            operator.pages.post(case_path(case) + "claim/")
    for minutes, case, action in [(10, a, "resubmit"), (20, b, "resubmit"), (90, c, "abort")]:
        with ago(5, minutes):
            operator.decide(case, action, message="So")
    with ago(3):
        agent.attempt("a", result=DONE)
        still_open = agent.attempt("b", error=REVOKED, cost_usd=0.25)["escalation"]
        boss.decide(mailer.escalate(error=ODD, cost_usd=2), "resolve", message="Done")
        asked = agent.escalate(kind="question", error=None)
        agent.post(f"/escalations/{asked['id']}/withdraw")
    return still_open


@pytest.fixture(params=["live", "rolled-up"])
def insights(request, history, operator, monkeypatch):
    monkeypatch.setattr(rollups, "BLOCK", 2 if request.param == "rolled-up" else 10**6)

    def read(**query):
        seal_events()
        DUTIES["tallies"].run()
        assert Rollup.objects.exists() == (request.param == "rolled-up")
        return operator.page("/insights/", **query)

    return read


def figure(page, name):
    return [node.text() for node in page.css(f"#{name} dd")]


def bars(page, name):
    return {node.css_first("span").text(): node.css_first(".bar-value").text() for node in page.css(f"#{name} li")}


def test_the_figures_match_a_known_history(insights):
    page = insights()
    assert figure(page, "total")[0] == "6"
    assert figure(page, "without-person") == ["40%", "2 of 5 closed"]
    assert figure(page, "triaged") == ["17%", "1 of 6 failed attempts"]
    assert figure(page, "ambiguous") == ["20%", "1 of 5 escalated errors"]
    assert figure(page, "to-claim") == ["4m", "90% of 3 within 30m"]
    assert figure(page, "to-decide") == ["20m", "90% of 3 within 1h 30m"]
    assert figure(page, "cost")[0] == "$4.00"
    assert bars(page, "cost-by-agent") == {"ledger-bot": "$2.00", "mail-bot": "$2.00"}
    assert bars(page, "by-agent") == {"ledger-bot": "4", "mail-bot": "1"}
    assert bars(page, "by-class") == {"Permanent": "4", "Ambiguous": "1"}
    assert bars(page, "by-reason") == {"Permanent error": "4", "Requested": "1"}
    assert [node.text() for node in page.css("#outcomes strong")] == ["50% worked", ""]
    assert page.css_first("#outcome-resolved p").text() == "0 worked · 0 failed again · 1 not known yet"
    assert [node.text() for node in page.css("#causes .number")][2:] == ["3", "2"]
    assert [node.text().split(": ")[1] for node in page.css("#over-time title")] == [
        "3 decided by a person, 0 closed without one, 0 still open",
        "0 decided by a person, 2 closed without one, 1 still open",
    ]


def test_each_figure_links_to_exactly_its_cases(insights, operator):
    def cases(link):
        return len(operator.page(link.attributes["href"]).css("#results tbody tr"))

    page = insights()
    for link in page.css("#by-reason a, #by-agent a, #by-class a, #by-end a"):
        assert cases(link) == int(link.css_first(".bar-value").text()), link.text()
    for link in page.css("#outcomes p a"):
        assert cases(link) == int(link.text().split()[0]), link.text()
    known = {
        "total": 6,
        "without-person": 2,
        "ambiguous": 1,
        "to-claim": 3,
        "to-decide": 3,
        "causes": 3,
        "over-time": 3,
    }
    assert {name: cases(page.css_first(f"#{name} a")) for name in known} == known


def test_a_change_to_an_old_case_reaches_the_figures(insights, history, operator):
    assert bars(insights(), "by-end")["Still open"] == "1"
    operator.decide(history, "abort", message="Stop")
    assert bars(insights(), "by-end") == {
        "Decided by a person": "4",
        "Decided by a supervisor": "1",
        "Withdrawn by its agent": "1",
    }


def test_the_period_is_chosen_by_its_length_or_its_dates(insights):
    day = (clock.now() - timedelta(days=5)).date()
    assert figure(insights(days=90), "total")[0] == figure(insights(since="1900-01-01"), "total")[0] == "7"
    assert figure(insights(since=day, until=day), "total")[0] == "3"
    assert "Nothing failed in this period" in insights(days=1).text()


def test_the_page_says_when_the_rollups_are_far_behind(history, operator, monkeypatch):
    assert "still being counted" not in operator.page("/insights/").text()
    monkeypatch.setattr("escalations.insights.queries._MAX_LIVE_ROWS", 2)
    assert "still being counted" in operator.page("/insights/").text()


@pytest.mark.parametrize(("calm", "stormy"), [([1], [6]), ([1, 2, 3, 4, 5], [6]), ([0, 1, 2, 3, 4], [5, 6])])
def test_a_storm_is_clipped_so_that_other_days_still_show(agent, operator, calm, stormy):
    for days in calm + stormy * 5:
        with ago(days):
            agent.escalate()
    page = operator.page("/insights/")
    assert [node.text() for node in page.css("#over-time text")][:2] == ["1", "↑5"]
    assert {node.attributes["height"] for node in page.css("#over-time rect.open")} == {"120.0"}


def test_an_invalid_period_or_another_teams_queue_is_rejected(auditor, other_queue):
    assert auditor.pages.get("/insights/", {"since": "2026-03-02", "until": "2026-03-01"}).status_code == 422
    assert auditor.pages.get("/insights/", {"until": "x"}).status_code == 422
    assert auditor.pages.get("/insights/", {"queue": "other"}).status_code == 404
