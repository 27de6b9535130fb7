from datetime import timedelta

import pytest
import time_machine

from escalations import clock
from escalations.models import Event
from tests.support.callers import case_path, html
from tests.support.desk import act, count_queries, status, words

SECRET = "sk-ant-api03-" + "Ab1" * 30


def test_a_case_starts_with_what_is_needed_and_ends_with_its_history(agent, operator):
    case = agent.attempt(error="401 Unauthorized", transcript=[{"role": "user", "content": "Sync it"}])["escalation"]
    page = operator.page(case_path(case))
    order = ["Sync the ledger", "Needs your decision", "Why it stopped", "Attempts", "Brief", "Transcript", "History"]
    assert [text for heading in page.css(".case h2") if (text := words(heading)) in order] == order
    assert "Permanent error" in words(page.css_first(".case-why"))
    assert words(page.css_first(".case-error")) == "401 Unauthorized"


def test_the_reason_is_not_repeated_in_the_error(agent, operator):
    case = agent.attempt(result={"status": "blocked", "blockers": ["No glossary"]})["escalation"]
    assert words(operator.page(case_path(case)).css_first(".case-error")) == "No glossary"


def test_an_approval_shows_its_call_first_with_secrets_masked(agent, operator):
    call = {"name": "refund", "args": {"amount": 2000, "order": "007", "api_key": SECRET}}
    response = operator.pages.get(case_path(agent.escalate(kind="approval", brief={"task": "Refund", "call": call})))
    shown = html(response).css_first(".case section")
    assert words(shown.css_first(".case-call-name")) == "refund"
    assert [words(value) for value in shown.css("dd")][:2] == ["2000", '"007"']
    assert SECRET not in response.text


@pytest.mark.parametrize(
    ("report", "lines"),
    [
        ({"brief": "Sync — then check"}, ["Sync — then check", "KeyError: a — b"]),
        ({"brief": {"task": "Sync", "goal_anchor": "Close the books"}}, ["Sync", "KeyError: a — b"]),
        ({"brief": "Sync — " * 99}, ["Sync — " * 25 + "Sync —…", "KeyError: a — b"]),
        ({"brief": "Sync", "attempts": [{"error": "Timed out"}]}, ["Sync", "KeyError: a — b"]),
        ({"kind": "approval", "brief": {"task": "Pay", "call": {"name": "f", "args": "(? )"}}}, ["Approve f", "Pay"]),
    ],
)
def test_triages_summary_is_shown_as_the_task_and_its_error(agent, operator, report, lines):
    page = operator.page(case_path(agent.escalate(error="KeyError: a — b", **report)))
    assert [words(line) for line in operator.page("/").css(".case-row-text > *")] == lines
    assert words(page.css_first(".case-title")) == lines[0]


@pytest.mark.parametrize("kind", ["failure", "approval"])
@pytest.mark.parametrize("summary", ["Sync — don't retry (2 attempts)", "Approve f()? Never", "Long. " * 99 + "End"])
def test_an_agents_own_summary_is_shown_whole(agent, operator, kind, summary):
    case = agent.escalate(kind=kind, summary=summary, brief={"task": "Sync", "call": {"name": "f", "args": {}}})
    assert words(operator.page(case_path(case)).css_first(".case-title")) == summary


def test_the_briefs_previous_failure_is_folded(agent, operator):
    context = {"region": "west", "_previous_failure": {"error": f"Timed out {SECRET}"}}
    brief = operator.page(case_path(agent.escalate(brief={"task": "Sync", "context": context}))).css_first("#brief")
    assert words(brief.css_first("#previous-failure:not([open]) dd")).startswith("Timed out")
    assert (brief.text().count("Timed out"), "west" in brief.text(), SECRET in brief.html) == (1, True, False)


def test_a_question_is_shown_whole(agent, operator):
    question = "Which account? " * 100 + "The last word."
    page = operator.page(case_path(agent.escalate(kind="question", question=question)))
    assert words(page.css_first(".case-lead")) == question


def test_a_case_shows_whether_its_agent_is_waiting_the_fetch_and_the_outcome(agent, operator):
    case = agent.escalate(task_id="task")
    assert "Agent isn’t waiting" in status(operator, case)
    agent.poll(case)
    assert "Agent is waiting" in status(operator, case)
    with time_machine.travel(clock.now() + timedelta(minutes=5, seconds=1)):
        assert "Agent last waited 5m ago" in status(operator, case)
    operator.decide(case)
    unfetched = status(operator, case)
    agent.poll(case)
    assert status(operator, case) != unfetched
    agent.attempt(result={"status": "done"})
    assert "worked" in status(operator, case).lower()


def test_a_case_shows_what_its_deadline_will_decide(agent, operator):
    case = agent.escalate(timeout_seconds=630, on_timeout={"action": "resolve", "message": "Skip it"})
    assert "Will be resolved in 10m if nobody decides" in status(operator, case)


def test_seen_before_groups_equal_decisions_and_prefills_the_form(agent, make_agent, operator, outsider, other_queue):
    for task, outcome in (("one", "done"), ("two", "done"), ("three", "failed")):
        operator.decide(agent.escalate(task_id=task), message=f"Use the new key {SECRET}")
        agent.attempt(task, result={"status": outcome})
    outsider.decide(make_agent("stranger", other_queue).escalate(), "abort", message="Not ours to see")
    (precedent,) = operator.page(case_path(agent.escalate())).css("#seen-before li")
    for part in ("Resubmitted 3 times, last by operator", "Worked ×2", "Failed again ×1", "Use the new key"):
        assert part in words(precedent)
    assert SECRET not in precedent.html
    form = operator.page(precedent.css_first("[data-prefill]").attributes["href"])
    assert any("Use the new key" in field.text() for field in form.css("textarea"))


def test_attempts_that_arrive_while_a_case_is_open_are_announced(agent, operator):
    case = agent.escalate(task_id="task")
    live = operator.page(case_path(case)).css_first("#case-head").attributes["data-url"]
    assert "more attempt" not in operator.page(live).text()
    for _ in range(2):
        agent.escalate(task_id="task")
    assert "2 more attempts came in" in operator.page(live).text()


def test_an_agent_that_keeps_failing_does_not_bury_comments(agent, operator):
    case = agent.escalate(task_id="task")
    act(operator, case, "comment", text="Looking into it")
    few = count_queries(operator, case_path(case))
    for _ in range(101):
        agent.escalate(task_id="task")
    earlier, comment, joined = operator.page(case_path(case)).css("#case-history li")
    assert words(earlier) == "2 earlier events"
    assert "Looking into it" in words(comment)
    assert "×100" in words(joined)
    assert count_queries(operator, case_path(case)) == few + 3  # To count events, and for 100 equal attempts.


def test_viewing_a_case_changes_nothing(agent, operator):
    case = agent.escalate()
    before = Event.objects.count()
    for method in (operator.pages.get, operator.pages.head):
        assert method(case_path(case)).status_code == 200
        for verb in ("claim", "release", "assign", "snooze", "unsnooze", "severity", "comment"):
            assert method(f"{case_path(case)}{verb}/").status_code == 405
    assert Event.objects.count() == before


def test_an_auditor_reads_but_is_offered_nothing_to_do(agent, auditor):
    page = auditor.page(case_path(agent.escalate()))
    assert "key was revoked" in page.css_first("#case").text()
    assert page.css("#case form, .case-row input") == []


def test_another_queues_case_is_not_found(agent, outsider):
    path = case_path(agent.escalate())
    assert [outsider.pages.get(each).status_code for each in (path, f"{path}live/")] == [404, 404]
