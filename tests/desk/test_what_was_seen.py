"""What "As decided" shows of comments, labels and transcripts, and the way to the rest of each long list."""

from datetime import UTC, datetime

import pytest

from escalations.desk.queries import case as queries
from escalations.models import Escalation
from escalations.models.escalations import Comment
from tests.desk.test_as_decided import as_decided
from tests.support.callers import case_path
from tests.support.decision_forms import decided, open_form, send
from tests.support.desk import act, words
from tests.support.incidents import after_duty, canaries_of, start, storm, succeed


@pytest.fixture
def tick(time_machine):
    time_machine.move_to(datetime.now(UTC), tick=False)
    return lambda: time_machine.shift(1)


def said(text):
    return [{"role": "user", "content": text}]


def comments(page):
    return [node.text() for node in page.css(".history-comment p")]


def follow(member, page, selector):
    return member.page(page.css_first(selector).attributes["href"])


def test_as_decided_shows_the_labels_transcript_and_comments_of_the_time(agent, operator, auditor, tick):
    brief = {"task": "Refund", "call": {"name": "refund", "args": {}}}
    approval = agent.escalate(
        task_id="one",
        kind="approval",
        brief=brief,
        error=None,
        labels={"tier": "gold"},
        transcript=said("A heron asks"),
    )
    act(operator, approval, "comment", text="Finance agrees")
    tick()
    operator.decide(approval)
    tick()
    act(operator, approval, "comment", text="In hindsight, no")
    agent.attempt("one", result={"status": "done"}, transcript=said("A stork replies"))
    page = as_decided(auditor, approval)
    assert words(page.css_first("#labels")) == "tier: gold"
    assert [words(node) for node in page.css("#transcript .said")] == ["A heron asks"]
    assert comments(page) == ["Finance agrees"]
    assert "1 later comment" in words(page.css_first("#comments"))
    assert comments(follow(auditor, page, "#comments a")) == ["Finance agrees", "In hindsight, no"]


def test_what_arrived_unseen_or_during_the_undo_time_is_left_out(agent, operator, admin, tick):
    escalation = agent.escalate(task_id="one", transcript=said("First"))
    values = open_form(operator, escalation, "resubmit")
    tick()
    agent.escalate(task_id="one", transcript=said("Unseen"))
    operator.pages.post(f"{case_path(escalation)}decide/", values)
    tick()
    act(admin, escalation, "comment", text="Wait!")
    decided(agent, escalation)
    page = as_decided(admin, escalation)
    assert ([words(node) for node in page.css("#transcript .said")], comments(page)) == (["First"], [])


def test_an_undone_decision_does_not_hide_the_comments_after_it(agent, operator, tick):
    escalation = agent.escalate()
    send(operator, escalation, "resubmit")
    act(operator, escalation, "decide/undo")
    tick()
    act(operator, escalation, "comment", text="On second thought")
    tick()
    operator.decide(escalation)
    assert comments(as_decided(operator, escalation)) == ["On second thought"]


def test_a_later_decision_on_the_task_is_left_out(agent, operator, tick):
    first = agent.escalate(task_id="one")
    operator.decide(first)
    tick()
    operator.decide(agent.escalate(task_id="one", kind="question", error=None), "abort", message="Stop")
    assert [link.text() for link in as_decided(operator, first).css(".attempt-decision a")] == ["Resubmitted"]


def test_all_of_500_comments_can_be_read(agent, operator, auditor, monkeypatch):
    escalation = agent.escalate()
    texts = [f"Note {number}" for number in range(500)]
    case = Escalation.objects.get()
    Comment.objects.bulk_create(Comment(escalation=case, author=operator.record, text=text) for text in texts)
    page = auditor.page(case_path(escalation))
    assert (comments(page), words(page.css_first("#earlier-comments"))) == (texts[400:], "400 earlier comments")
    page = follow(auditor, page, "#earlier-comments")
    read = comments(page)
    while page.css("[rel=next]"):
        page = follow(auditor, page, "[rel=next]")
        read += comments(page)
    assert read == texts

    operator.decide(escalation)
    assert comments(as_decided(auditor, escalation)) == texts
    monkeypatch.setattr(queries, "_MAX_PRINTED_COMMENTS", 499)
    assert words(as_decided(auditor, escalation).css_first("#earlier-comments")) == "1 earlier comment"


def test_a_cut_list_of_events_leads_to_the_audit_log(agent, operator, monkeypatch):
    escalation = agent.escalate()
    assert not operator.page(case_path(escalation)).css("#earlier-events, #earlier-comments")
    for severity in ("low", "high", "low"):
        act(operator, escalation, "severity", severity=severity)
    operator.decide(escalation)
    assert not as_decided(operator, escalation).css("#earlier-events")
    monkeypatch.setattr(queries, "_MAX_HISTORY", 2)
    monkeypatch.setattr(queries, "_MAX_EVENTS", 2)
    for page in (operator.page(case_path(escalation)), as_decided(operator, escalation)):
        assert "escalated a failure" in follow(operator, page, "#earlier-events").css_first("#events td").text()


def test_earlier_questions_and_revisions_can_be_reached(agent, operator):
    for number in range(13):
        escalation = agent.escalate(task_id="one", brief=f"Try {number}", question=f"Question {number}?")
        if number == 2:
            assert not operator.page(case_path(escalation)).css("#earlier-questions, #earlier-revisions")
    page = operator.page(case_path(escalation))
    questions = follow(operator, page, "#earlier-questions").css("#questions p")
    assert [node.text() for node in questions] == [f"Question {number}?" for number in range(1, 13)]
    assert follow(operator, page, "#earlier-revisions").css("#attempts")


def test_earlier_decisions_and_precedents_can_be_reached(agent, operator):
    first = agent.escalate(task_id="one")
    operator.decide(first)
    for _ in range(12):
        operator.decide(agent.escalate(task_id="one", kind="question", error=None), "abort", message="Stop")
    assert len(follow(operator, operator.page(case_path(first)), "#earlier-decisions").css(".result-summary")) == 13
    page = operator.page(case_path(agent.escalate()))
    assert len(follow(operator, page, "#all-precedents").css(".result-summary")) == 1


def test_a_comment_written_while_a_batch_waits_for_its_canary_came_after_the_decision(agent, operator, tick):
    escalations = storm(agent, 2)
    batch = start(operator, escalations, canary=1)
    (canary,) = canaries_of(batch, escalations)
    (waiting,) = (each for each in escalations if each != canary)
    tick()
    act(operator, waiting, "comment", text="Don't resubmit this one")
    tick()
    succeed(agent, canary)
    after_duty(operator, batch)
    page = as_decided(operator, waiting)
    assert (comments(page), "1 later comment" in words(page.css_first("#comments"))) == ([], True)


def test_the_severity_is_the_one_at_which_the_operator_chose(agent, operator, tick):
    escalation = agent.escalate(task_id="one")
    send(operator, escalation, "resubmit")
    tick()
    agent.escalate(task_id="one", severity="critical")
    decided(agent, escalation)
    assert "of normal severity" in words(as_decided(operator, escalation).css_first("#asked"))
