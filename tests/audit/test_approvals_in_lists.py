"""A list never shows an approval's summary beside a plain "Approved" if the approver changed the call."""

import json
from importlib import import_module

import pytest
from django.apps import apps

from escalations.models import Actor, Escalation, Task
from escalations.retention.actions import erase_task
from tests.audit.test_export import KEY, download, rows
from tests.support.callers import case_path
from tests.support.desk import words

CALL = {"name": "refund", "args": {"amount": 1249.5, "order": "A-17"}}


def ask(agent, **brief):
    brief = {"task": "Refund the order", "call": CALL} | brief
    return agent.escalate(task_id="refund", kind="approval", summary="A refund of $1,249.50", brief=brief)


def verbs(member, approval):
    """What each page that lists or shows the approval calls its decision."""
    case = member.page(case_path(approval))
    task = member.page(case.css_first(".case-path a").attributes["href"])
    texts = [
        member.page("/history/").css_first("#results td:nth-child(2) a"),
        member.page("/", view="decided").css_first(".case-row-marks .badge"),
        case.css_first(".case-status .badge"),
        member.page(case_path(approval) + "as-decided/").css_first("#as-decided h2"),
        task.css_first("#escalations td:nth-child(2)"),
        task.css_first(".attempt-decision a"),
    ]
    return {words(node).partition(" by ")[0] for node in texts}


def test_every_page_marks_an_edited_approval(agent, operator):
    approval = ask(agent)
    operator.decide(approval, patch={"call": {"args": {"amount": 624.75}}})
    assert verbs(operator, approval) == {"Approved with edits"}
    assert words(operator.page("/history/").css_first(".call-edits")) == "Edited amount: 1249.5 → 624.75"


def test_the_mark_is_in_the_audit_log_and_outlasts_erasure(agent, operator):
    approval = ask(agent)
    operator.decide(approval, patch={"call": {"args": {"amount": 624.75}}})
    erase_task(Task.objects.get(), Actor.command())
    assert verbs(operator, approval) == {"Approved with edits"}
    assert [row["call_edited"] for row in rows(download(operator, "csv"))] == ["true"]
    assert "operator decided to approve with edits" in words(operator.page("/events/").body)


def test_an_upgrade_marks_earlier_approvals_unless_they_were_erased(agent, operator):
    operator.decide(ask(agent), patch={"call": {"args": {"amount": 1}}})
    erase_task(Task.objects.get(), Actor.command())
    operator.decide(ask(agent, retry_count=2))
    operator.decide(ask(agent), patch={"call": {"args": {"amount": 624.75}}})
    Escalation.objects.update(call_edited=None)
    import_module("escalations.migrations.0011_approvals_apart")._mark_edited_calls(apps, None)
    assert [row["call_edited"] for row in rows(download(operator, "csv"))] == ["true", "false", ""]


@pytest.mark.parametrize("decision", [{}, {"patch": {"call": {"args": {"amount": 1249.5}}}}])
@pytest.mark.parametrize("brief", [{}, {"retry_count": 2}])
def test_an_unchanged_call_is_plainly_approved(agent, operator, brief, decision):
    approval = ask(agent, **brief)
    operator.decide(approval, **decision)
    assert verbs(operator, approval) == {"Approved"}
    assert not operator.page("/history/").css(".call-edits")


def test_the_listed_edits_are_masked_and_stay_text(agent, operator):
    operator.decide(ask(agent), patch={"call": {"args": {"order": None, "<img>": "a\u202eb", "key": KEY}}})
    edits = operator.page("/history/").css_first(".call-edits")
    assert 'order: "A-17" removed' in words(edits)
    assert ("Qx7Lm2" in edits.html, "\u202e" in edits.html, edits.css("img")) == (False, False, [])


def test_a_call_too_large_to_compare_in_a_list_is_still_marked(agent, operator):
    approval = ask(agent, call={"name": "write", "args": {"text": "word " * 10_000, "mode": "w"}})
    operator.decide(approval, patch={"call": {"args": {"mode": "a"}}})
    assert verbs(operator, approval) == {"Approved with edits"}


def test_the_export_says_whether_an_approved_call_was_edited(agent, operator):
    operator.decide(agent.escalate(), patch={"task": "Another"})
    operator.decide(ask(agent), "abort", message="No")
    operator.decide(ask(agent))
    operator.decide(ask(agent), patch={"call": {"args": {"amount": 624.75}}})
    assert [(row["action"], row["call_edited"]) for row in rows(download(operator, "csv"))] == [
        ("resubmit", "true"),
        ("resubmit", "false"),
        ("abort", ""),
        ("resubmit", ""),
    ]
    records = map(json.loads, download(operator, "jsonl").splitlines())
    assert [record["decision"]["call_edited"] for record in records] == [True, False, None, None]


def test_history_filters_by_each_word_that_it_shows_and_action_keeps_its_meaning(agent, operator):
    for action in ("resolve", "resubmit", "abort"):
        operator.decide(agent.escalate(), action, message="So")
        operator.decide(ask(agent), action, message="So")
    options = operator.page("/history/").css("[name=decision] option")[1:]
    assert {"Approved", "Rejected", "Resubmitted", "Aborted"} < {option.text() for option in options}
    for option in options:
        page = operator.page("/history/", decision=option.attributes["value"])
        assert [link.text() for link in page.css("#results td:nth-child(2) a")] == [option.text()]
    assert [item["decision"]["action"] for item in operator.listed(action="resubmit")] == ["resubmit"] * 2
    assert operator.page("/history/", action="abort").css_first("[name=action] [selected]").text() == (
        "Aborted or rejected"
    )
