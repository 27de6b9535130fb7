"""The batch form sends a result as text or as JSON, as its select says, and checks the result's formats."""

import pytest

from escalations.batches.actions import progress
from escalations.models.batches import Batch
from tests.support.callers import html
from tests.support.decision_forms import values_of
from tests.support.incidents import ids, start, storm, text

NEW = "/batches/new/"
DUE = {"type": "object", "properties": {"due": {"type": "string", "format": "date"}}, "required": ["due"]}


def resolve(operator, page, result=None, mode=None):
    values = values_of(page.css_first(".batch-form")) | {"action": "resolve", "send": "all"}
    if result is not None:
        values |= {"result": result, "result-as": mode}
    return operator.pages.post(NEW, {name: value for name, value in values.items() if value is not None})


@pytest.mark.parametrize(
    ("typed", "mode", "sent"),
    [
        ("[see ticket 12] done", "auto-text", "[see ticket 12] done"),
        ("1.10", "auto-text", "1.10"),
        ("1.10", "json", 1.1),
        ('{"rows": 3}', "text", '{"rows": 3}'),
        ("1.10", None, 1.1),
        ("Done", None, "Done"),
    ],
)
def test_the_select_says_how_a_result_is_sent_and_a_post_without_it_is_guessed(agent, operator, typed, mode, sent):
    failure = agent.escalate()
    resolve(operator, operator.page(NEW, escalation=failure["id"]), typed, mode)
    assert agent.poll(failure)["decision"]["result"] == sent


def test_the_select_keeps_its_choice_after_an_error(agent, operator):
    page = html(resolve(operator, operator.page(NEW, escalation=agent.escalate()["id"]), "Done", "json"))
    assert "choose Text" in text(page, "#id_result_error")
    assert values_of(page.css_first(".batch-form"))["result-as"] == "json"


@pytest.mark.parametrize(
    "result", ["1.10", 1.1, "true", True, "[see ticket 12] done", '{"rows": 3}', {"password": "hunter-2"}, "a\r\nb", ""]
)
def test_what_is_left_gets_the_earlier_result_with_its_type(agent, operator, monkeypatch, result):
    failures = storm(agent, 2)
    with monkeypatch.context() as patch:
        patch.setattr(progress, "MAX_INLINE_SIZE", 1)
        batch = start(operator, failures, action="resolve", result=result, message="Done")
    operator.post(f"/batches/{batch['id']}/stop")
    assert resolve(operator, operator.page(NEW, batch=batch["id"])).status_code == 302
    sent = agent.poll(failures[1])["decision"]["result"]
    assert (sent, type(sent)) == (result, type(result))


def test_a_result_in_the_wrong_format_for_any_case_is_refused(agent, operator):
    failures = [agent.escalate(result_schema={"type": "object"}), agent.escalate(result_schema=DUE)]
    page = html(resolve(operator, operator.page(NEW, escalation=ids(failures)), '{"due": "next tuesday"}', "json"))
    assert text(page, "#id_result_error") == "due: Must be a date, such as 2026-03-31."
    assert not Batch.objects.exists()
    resolve(operator, page, '{"due": "2026-04-07"}', "json")
    assert [agent.poll(failure)["decision"]["result"] for failure in failures] == [{"due": "2026-04-07"}] * 2


def test_a_case_that_will_be_skipped_does_not_refuse_the_result(agent, operator):
    date = {"type": "string", "format": "date"}
    failures = [
        agent.escalate(),
        agent.escalate(result_schema=DUE),
        agent.escalate(result_schema=date, allowed_actions=["abort"]),
        agent.escalate(result_schema=date),
    ]
    page = operator.page(NEW, escalation=ids(failures))
    operator.decide(failures[3])
    resolve(operator, page, "next tuesday", "text")
    assert [agent.poll(failure)["state"] for failure in failures[:3]] == ["decided", "open", "open"]


def test_a_post_without_the_select_is_not_checked_for_format(agent, operator):
    failure = agent.escalate(result_schema=DUE)
    resolve(operator, operator.page(NEW, escalation=failure["id"]), '{"due": "next tuesday"}')
    assert agent.poll(failure)["decision"]["result"] == {"due": "next tuesday"}
