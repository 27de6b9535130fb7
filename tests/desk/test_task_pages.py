import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from escalations.desk.views import tasks as desk_tasks
from escalations.models import Task
from tests.support.callers import case_path
from tests.triage.helpers import AMBIGUOUS, PERMANENT, TRANSIENT

SECRET = "sk-ant-api03-" + "Ab1x" * 20


def names(page):
    return [node.text() for node in page.css("#tasks .mono")]


def tree(page):
    return [(cell.css_first(".mono").text(), int(cell.attributes["class"][-1])) for cell in page.css(".task-cell")]


def task_path(name):
    return f"/tasks/{Task.objects.get(name=name).pk}/"


def begin(agent, name, parent=None, run="nightly", **report):
    return agent.attempt(name, {"task": f"Do {name}", "run_id": run, "parent_brief_id": parent}, **report)


@pytest.fixture
def tasks(agent, make_agent):
    agent.attempt("done", "Send the newsletter", result={"status": "done"})
    agent.attempt("stopped", "Crawl the site", error={"message": "Terminated", "phase": "shutdown"})
    begin(agent, "stuck", error=PERMANENT)
    make_agent("mail-bot").attempt("busy", "Sort the mail", error=TRANSIENT)


@pytest.mark.usefixtures("tasks")
@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({}, ["busy", "stuck", "stopped", "done"]),
        ({"state": "stopped"}, ["stopped"]),
        ({"escalated": "never"}, ["busy", "stopped", "done"]),
        ({"escalated": "ever", "queue": "default"}, ["stuck"]),
        ({"agent": "mail-bot"}, ["busy"]),
        ({"q": " NEWSLETTER "}, ["done"]),
        ({"q": "nightly"}, ["stuck"]),
        ({"run": "nightly"}, ["stuck"]),
        ({"q": "%"}, []),
        ({"q": "a\x00b"}, []),
    ],
)
def test_tasks_are_listed_newest_first_and_can_be_filtered(auditor, query, found):
    assert names(auditor.page("/tasks/", **query)) == found


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ({"state": "asleep"}, "asleep is not one of"),
        ({"cursor": "x"}, "no such page"),
        ({"cursor": 10**30}, "no such page"),
    ],
)
def test_an_invalid_filter_is_reported(operator, query, complaint):
    response = operator.pages.get("/tasks/", query)
    assert response.status_code == 422
    assert complaint in response.text


def test_pagination_keeps_the_filter_and_shows_each_task_once(agent, operator, monkeypatch):
    monkeypatch.setattr(desk_tasks, "PAGE_SIZE", 2)
    agent.attempt("done", result={"status": "done"})
    for name in "abcd":
        agent.attempt(name)
    first = operator.page("/tasks/", state="running")
    agent.attempt("late")

    second = operator.page(first.css_first("a[rel=next]").attributes["href"])

    assert names(first) + names(second) == list("dcba")
    assert second.css_first("a[rel=next]") is None


def test_an_empty_list_says_what_to_do(operator):
    assert "POST /api/v1/attempts" in operator.page("/tasks/").css_first(".empty").text()


def test_operators_see_the_share_of_ambiguous_errors(agent, operator):
    for name, error in zip("abcd", [AMBIGUOUS, TRANSIENT, TRANSIENT, PERMANENT], strict=True):
        agent.attempt(name, error=error)
    agent.attempt("stopped", error={**AMBIGUOUS, "phase": "shutdown"})

    assert "1 of 4 recent errors (25% ambiguous)" in operator.page("/tasks/").css_first(".page-lead").text()


def test_a_task_that_never_escalated_shows_its_attempts_and_their_reasons(agent, auditor):
    reason = agent.attempt(error=TRANSIENT, cost_usd=0.25)["reason"]
    agent.attempt(result={"status": "done"}, cost_usd=1)

    page = auditor.page(task_path("task"))

    assert page.css_first("h1").text() == "Sync the ledger"
    assert "Completed" in page.css_first("#facts").text()
    assert "$1.25" in page.css_first("#facts").text()
    assert reason in page.css_first("main").text()


def test_a_task_links_to_its_escalations_with_their_outcomes(agent, operator):
    escalation = agent.attempt(error=PERMANENT)["escalation"]
    operator.decide(escalation)
    agent.attempt(result={"status": "done"})

    [row] = operator.page(task_path("task")).css("#escalations tbody tr")

    assert row.css_first("a").attributes["href"] == case_path(escalation)
    assert [cell.text() for cell in row.css("td")[1:3]] == ["Resubmitted by operator", "Worked"]


def test_a_task_with_many_escalations_links_to_the_rest(agent, operator, monkeypatch):
    monkeypatch.setattr(desk_tasks, "MAX_ESCALATIONS", 1)
    older = agent.escalate(task_id="a&b")
    operator.decide(older)
    agent.escalate(task_id="a&b")

    section = operator.page(task_path("a&b")).css_first("#escalations")

    assert older["id"] not in section.html
    assert older["id"] in operator.page(section.css_first("a.button").attributes["href"]).html


def test_only_an_admin_is_offered_erasure_and_an_erased_task_still_has_its_page(agent, operator, admin):
    operator.decide(begin(agent, "task", error=PERMANENT)["escalation"], "abort", message="No")
    path = task_path("task")
    assert operator.page(path).css_first(".page-header .button") is None

    admin.pages.post(admin.page(path).css_first(".page-header .button").attributes["href"], {"understood": "on"})

    assert "Do task" not in operator.page(path).html + operator.page("/tasks/").html


def test_an_agents_text_stays_text_and_its_secrets_masked(agent, operator):
    text = f"<img src=x onerror=alert(1)> \x00 \ud800 {SECRET}"
    agent.attempt(brief={"task": text, "run_id": "r", "password": "hunter2hunter2"}, result={"reason": text})

    for path in ("/tasks/", task_path("task"), "/runs/r/"):
        page = operator.page(path)
        assert "<img src=x" in page.css_first("main").text()
        assert page.css_first("main img") is None
        assert SECRET not in page.html
        assert "hunter2" not in page.html


def test_another_queues_tasks_are_not_found(agent, outsider, make_agent, other_queue):
    begin(agent, "ours")
    assert names(outsider.page("/tasks/")) == []
    assert outsider.pages.get(task_path("ours")).status_code == 404
    assert outsider.pages.get("/runs/nightly/").status_code == 404

    begin(make_agent("their-bot", other_queue), "theirs", parent="ours")

    assert tree(outsider.page("/runs/nightly/")) == [("theirs", 0)]


def test_a_run_is_a_tree_whatever_order_its_tasks_began_in(agent, make_agent, operator):
    begin(agent, "leaf", parent="fetch")
    agent.attempt("plan", {"task": "Plan", "run_id": "nightly", "brief_id": "b-1"})
    begin(make_agent("worker"), "fetch", parent="b-1")
    begin(agent, "write", parent="b-1", error=PERMANENT)
    begin(agent, "elsewhere", parent="b-1", run="weekly")

    page = operator.page("/runs/nightly/")

    assert tree(page) == [("plan", 0), ("fetch", 1), ("leaf", 2), ("write", 1)]
    assert page.css_first(".page-lead").text().strip() == "4 tasks: 3 running, 1 escalated."


def test_orphans_and_cycles_each_show_once(agent, operator):
    for name, parent in [("a", "b"), ("b", "a"), ("self", "self"), ("orphan", "gone")]:
        begin(agent, name, parent)

    assert tree(operator.page("/runs/nightly/")) == [("orphan", 0), ("a", 0), ("b", 1), ("self", 0)]


def test_a_long_run_says_that_it_is_truncated(agent, operator, monkeypatch):
    monkeypatch.setattr(desk_tasks, "MAX_RUN_TASKS", 2)
    for name in "abc":
        begin(agent, name)

    page = operator.page("/runs/nightly/")

    assert names(page) == ["a", "b"]
    assert "first 2 tasks" in page.css_first(".page-body .banner").text()


@pytest.mark.parametrize("run", ["2026/12/25 ?#%41", "..", "a\nb", "夜間", 7, "a\x00\ud800"])
def test_any_run_id_can_be_followed_from_its_task(agent, operator, run):
    begin(agent, "task", run=run)
    link = operator.page(task_path("task")).css_first("#facts a").attributes["href"]

    assert link.count("/") == 3
    assert "/../" not in link
    assert names(operator.page(link)) == ["task"]


def test_an_out_of_range_task_id_is_not_found(operator):
    assert operator.pages.get(f"/tasks/{10**30}/").status_code == 404


@pytest.mark.parametrize("path", ["/tasks/", "/runs/nightly/", None])
def test_more_tasks_and_attempts_take_no_more_queries(agent, operator, path):
    def queries_after(names):
        for name in names:
            begin(agent, name, parent="task")
            operator.decide(begin(agent, "task", error=PERMANENT)["escalation"])
        address = path or task_path("task")
        with CaptureQueriesContext(connection) as queries:
            operator.page(address)
        return len(queries)

    assert queries_after("ab") == queries_after("cdef")
