from datetime import timedelta

import pytest
import time_machine

from escalations import clock
from tests.support.callers import case_path
from tests.support.desk import act, count_queries, escalate_alone, titles, words

REVOKED = "401 Unauthorized: the API key was revoked"


def test_the_most_urgent_comes_first_and_then_the_oldest(agent, operator):
    for task, severity in [("Low", "low"), ("Older", "normal"), ("Newer", "normal"), ("Critical", "critical")]:
        escalate_alone(agent, task, severity=severity)
    assert titles(operator) == ["Critical", "Older", "Newer", "Low"]
    assert words(operator.page("/").css_first("title")) == "(4) Cases · Agency"


def test_a_row_shows_what_is_needed_to_choose(agent, operator):
    agent.escalate(severity="high", timeout_seconds=7500, attempts=[{"error": "Timed out"}] * 2)
    row = words(operator.page("/").css_first(".case-row"))
    for part in ("High", "Sync the ledger", "key was revoked", "ledger-bot", "just now", "3 attempts", "due in 2h"):
        assert part in row


def test_failures_with_one_fingerprint_are_one_row(agent, make_agent, operator):
    with time_machine.travel(clock.now() - timedelta(hours=3, minutes=1)):
        agent.escalate()
    agent.escalate(severity="critical")
    make_agent("billing-bot").escalate()
    (row,) = operator.page("/").css(".case-row")
    for part in ("Critical", "3 failures", REVOKED, "3h ago", "last just now", "ledger-bot +1"):
        assert part in words(row)
    plot = row.css_first(".plot path").attributes["d"]
    assert plot.startswith("M0 16v-8h")
    assert plot.endswith("M60 16v-16h3v16z")
    assert operator.pages.get(row.css_first("a").attributes["href"]).status_code == 200


def test_questions_and_approvals_are_never_grouped(agent, operator):
    for _ in range(2):
        agent.escalate(kind="question", question="Which account?")
        agent.escalate(kind="approval", brief={"task": "Refund", "call": {"name": "refund", "args": {"amount": 20}}})
    assert titles(operator) == ["Sync the ledger", "Approve refund"] * 2


def test_cases_of_different_queues_stay_separate(agent, make_agent, operator, outsider, other_queue):
    agent.escalate(summary="Ours")
    make_agent("stranger", other_queue).escalate(summary="Theirs")
    assert (titles(operator), titles(outsider)) == (["Ours"], ["Theirs"])
    assert titles(operator, queue="other") == []


def test_each_view_lists_only_its_own_cases(agent, make_agent, operator, admin):
    cases = {name: escalate_alone(agent, name) for name in ("Free", "Claimed", "Theirs", "Assigned", "Snoozed", "Done")}
    escalate_alone(make_agent("junior", supervisor=agent), "Supervised")
    act(operator, cases["Claimed"], "claim")
    act(admin, cases["Theirs"], "claim")
    act(admin, cases["Assigned"], "assign", to="operator")
    act(admin, cases["Snoozed"], "snooze", minutes=60)
    admin.decide(cases["Done"])
    assert titles(operator) == ["Free", "Claimed", "Theirs", "Assigned"]
    assert titles(operator, view="mine") == ["Claimed", "Assigned"]
    assert titles(operator, view="unclaimed") == ["Free", "Assigned"]
    assert titles(operator, view="snoozed") == ["Snoozed"]
    assert titles(operator, view="supervised") == ["Supervised"]
    assert titles(operator, view="decided") == ["Done"]
    tabs = [words(tab) for tab in operator.page("/").css("#list .tabs a")]
    assert tabs == ["Open 4", "Mine 2", "Unclaimed 2", "Decided", "Snoozed 1", "With a supervisor 1"]


def test_each_filter_narrows_the_list(agent, make_agent, operator):
    escalate_alone(agent, "Plain")
    escalate_alone(agent, "Urgent", severity="high")
    escalate_alone(agent, "Labelled", labels={"env": "prod", "shard": "7", "0": "true", 'a."b': "c=d"})
    escalate_alone(agent, "Asked", kind="question", question="Which one?")
    escalate_alone(make_agent("billing-bot"), "Billing")
    agent.attempt(brief="Stuck", result={"status": "blocked"})
    wanted = [
        ({"severity": "HIGH"}, ["Urgent"]),
        ({"label": "env=prod"}, ["Labelled"]),
        ({"label": "env"}, ["Labelled"]),
        ({"label": "shard = 7"}, ["Labelled"]),
        ({"label": "0=true"}, ["Labelled"]),
        ({"label": 'a."b=c=d'}, ["Labelled"]),
        ({"label": "env=test"}, []),
        ({"kind": "question"}, ["Asked"]),
        ({"agent": "billing-bot", "queue": "default"}, ["Billing"]),
        ({"agent": "nobody"}, []),
        ({"reason": "blocked"}, ["Stuck"]),
        ({"q": "urgent"}, ["Urgent"]),
    ]
    assert [(query, titles(operator, **query)) for query, _ in wanted] == wanted


def test_a_filter_that_splits_an_incident_lists_its_cases_one_by_one(agent, operator):
    chosen = [agent.escalate(severity="high")["id"] for _ in range(2)]
    agent.escalate()
    ticks = operator.page("/", severity="high").css(".case-row input")
    assert [(tick.attributes["name"], tick.attributes["value"]) for tick in ticks] == [
        ("escalation", each) for each in chosen
    ]


@pytest.mark.parametrize(
    "name", ["view", "q", "queue", "agent", "severity", "reason", "kind", "label", "cursor", "seen"]
)
def test_no_query_string_breaks_the_case_list(agent, operator, name):
    agent.escalate(labels={"env": "prod"})
    for value in ("\x00", '"', "\\", "=", "$[", "9" * 5000, "1.1." + "9" * 40, "9" * 40 + ".1.1", "²", "-1=x"):
        for path in ("/", "/desk/live/"):
            assert operator.pages.get(path, {name: value}).status_code == 200


def test_an_invalid_filter_is_reported_and_ignored(agent, operator):
    escalate_alone(agent, "Plain")
    page = operator.page("/", severity="dire")
    assert "Severity was ignored" in words(page.css_first("#list-head"))
    assert len(page.css(".case-row")) == 1


@pytest.mark.parametrize("view", ["open", "decided"])
def test_pagination_shows_rows_with_the_same_time_once_each(agent, operator, view):
    with time_machine.travel(clock.now(), tick=False):
        filed = [escalate_alone(agent, "Same", severity=("low", "high")[number % 2])["id"] for number in range(65)]
        for public_id in filed if view == "decided" else []:
            agent.post(f"/escalations/{public_id}/withdraw")
    shown, path = [], f"/?view={view}"
    while path:
        page = operator.page(path)
        shown += [row.attributes["data-case"] for row in page.css(".case-row")]
        path = (link := page.css_first("[rel=next]")) and link.attributes["href"]
    assert sorted(shown) == sorted(filed)


def test_an_overdue_case_leaves_the_case_list_though_no_duty_ran(agent, operator):
    agent.escalate(timeout_seconds=60)
    with time_machine.travel(clock.now() + timedelta(minutes=2)):
        assert titles(operator) == []


def test_a_refresh_is_empty_until_one_of_the_members_cases_changes(agent, make_agent, operator, other_queue):
    seen = operator.page("/").css_first("#list").attributes["data-seen"]
    agent.attempt(result={"status": "done"})
    make_agent("stranger", other_queue).escalate()
    quiet = operator.pages.get("/desk/live/", {"seen": seen})
    assert quiet.status_code == 204
    escalate_alone(agent, "New")
    assert words(operator.page("/desk/live/", seen=quiet["Agency-Seen"]).css_first(".case-row b")) == "New"


def test_the_empty_case_list_offers_an_admin_a_token(admin, operator):
    link = admin.page("/").css_first("#list .empty a")
    assert words(link) == "Make an agent token"
    assert admin.pages.get(link.attributes["href"]).status_code == 200
    assert "Ask an admin" in words(operator.page("/").css_first("#list .empty"))


def test_a_huge_report_leaves_the_list_small(agent, operator):
    agent.escalate(brief="task " * 200_000, error="error " * 200_000, summary="summary " * 500)
    assert len(operator.pages.get("/").content) < 30_000


def test_the_number_of_queries_does_not_grow_with_the_case_list(make_agent, operator):
    def add(number):
        agent = make_agent(f"agent-{number}")
        for _ in range(2):
            member = agent.escalate(error=f"KeyError: {'abcdef'[number] * 3}")
        act(operator, member, "claim")
        act(operator, escalate_alone(agent, "Assigned"), "assign", to="operator")
        operator.decide(escalate_alone(agent, "Done"))
        return member

    first = add(0)
    paths = ["/", "/?view=mine", "/?view=decided", "/desk/live/", case_path(first), f"{case_path(first)}live/"]
    few = [count_queries(operator, path) for path in paths]
    for number in range(1, 5):
        add(number)
    assert [count_queries(operator, path) for path in paths] == few
    assert count_queries(operator, "/desk/live/") == 15
    assert count_queries(operator, "/desk/live/?seen=999999999") == 5
