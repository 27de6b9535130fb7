"""A later report that joins an open case with a newer brief or a question."""

import pytest
from django.db import IntegrityError, transaction

from escalations.models import Decision, FollowUp
from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, form_on, open_form, send, values_of
from tests.support.desk import act, words
from tests.support.documents import SECRET

FIRST = {"task": "Sync March", "goal_anchor": "Q1", "constraints": ["Read only"], "context": {"key": SECRET, "page": 1}}
LATEST = FIRST | {"task": "Sync April", "goal_anchor": "Q2", "context": {"key": f"{SECRET}2", "page": 7}}


@pytest.fixture
def case(agent):
    return agent.escalate(task_id="t", brief=FIRST)


def follow_up(agent, **report):
    agent.escalate(task_id="t", **{"brief": LATEST} | report)


def test_the_case_shows_both_briefs_and_every_question(agent, operator):
    case = agent.escalate(task_id="t", brief=FIRST, question="Which key?")
    follow_up(agent, question="Which month?")
    follow_up(agent, question="Which page?")
    page = operator.page(case_path(case))
    assert "It now asks: Which page? Before that it asked: Which month?" in words(page.css_first("#follow-up"))
    assert "Which key?" in page.css_first(".case-ask.failure").text()
    assert "Sync March" in page.css_first("#first-brief").text()
    assert "Sync April" in page.css_first("#brief").text()
    assert "Sync April" in operator.pages.get(page.css_first("#brief a").attributes["href"]).text
    assert SECRET not in page.html


def test_a_page_amends_the_latest_brief_with_its_secrets_and_locked_keys(agent, operator, case):
    follow_up(agent)
    send(operator, case, "resubmit", constraints="Go slowly")
    assert decided(agent, case)["brief"] == LATEST | {"constraints": ["Go slowly"]}
    assert agent.read(case)["brief"] == FIRST


def test_the_api_keeps_amending_the_first_brief(agent, operator, case):
    follow_up(agent)
    operator.decide(case, patch={"tier": 2})
    assert decided(agent, case)["brief"] == FIRST | {"tier": 2}
    assert "The decision answered the first report" in words(operator.page(case_path(case)).css_first("#follow-up"))
    assert "Sync March" in operator.page(f"{case_path(case)}as-decided/").css_first("#brief").text()


def test_as_decided_and_its_diff_use_the_brief_that_the_page_showed(agent, operator, case):
    follow_up(agent, question="Which month?")
    send(operator, case, "resubmit", task="Sync May")
    decided(agent, case)
    page = operator.page(f"{case_path(case)}as-decided/")
    assert [each.text() for each in page.css("#as-decided mark")] == ["April", "May"]
    assert "Sync April" in page.css_first("#brief").text()
    assert "Which month?" in page.css_first("#asked").text()


def test_a_brief_that_may_not_be_amended_goes_back_as_the_page_showed_it(agent, operator):
    case = agent.escalate(task_id="t", brief=FIRST, editable=False)
    follow_up(agent)
    send(operator, case, "resubmit")
    assert decided(agent, case)["brief"] == LATEST


def test_a_form_opened_before_the_report_is_refused_and_its_edits_move_to_the_latest_brief(agent, operator, case):
    values = open_form(operator, case, "resubmit") | {"constraints": "Read only\nGo slowly", "message": "Again"}
    values["rest"] = values["rest"].replace('"page": 1', '"page": 1, "size": 10')
    follow_up(agent, brief=LATEST | {"constraints": ["Read only", "EU only"]})
    response = act(operator, case, "decide", **values)
    form = form_on(html(response), "resubmit")
    assert (response.status_code, decided(agent, case)) == (409, None)
    assert "A later report changed" in words(form)
    act(operator, case, "decide", **values_of(form))
    decision = decided(agent, case)
    assert decision["message"] == "Again"
    assert decision["brief"] == LATEST | {
        "constraints": ["Read only", "EU only", "Go slowly"],
        "context": LATEST["context"] | {"size": 10},
    }


@pytest.mark.parametrize("typed", ['{"kept": ', '["kept"]'])
def test_json_that_cannot_be_merged_is_listed_and_does_not_undo_the_agents_changes(agent, operator, case, typed):
    values = open_form(operator, case, "resubmit") | {"rest": typed, "retry_budget": "many"}
    follow_up(agent)
    form = form_on(html(act(operator, case, "decide", **values)), "resubmit")
    assert (form.css_first(".withheld pre").text(), values_of(form)["retry_budget"]) == (typed, "many")
    act(operator, case, "decide", **values_of(form) | {"retry_budget": ""})
    assert decided(agent, case)["brief"] == LATEST


def test_an_edit_around_a_secret_is_not_applied_to_a_newer_secret(agent, operator):
    case = agent.escalate(task_id="t", brief={"task": "Sync", "url": "https://u:oldpass1@old/a"})
    values = open_form(operator, case, "resubmit")
    values["rest"] = values["rest"].replace("/a", "/b")
    follow_up(agent, brief={"task": "Sync", "url": "https://u:newpass2@new/a"})
    form = form_on(html(act(operator, case, "decide", **values)), "resubmit")
    assert "@old/b" in form.css_first(".withheld").text()
    act(operator, case, "decide", **values_of(form))
    assert decided(agent, case)["brief"]["url"] == "https://u:newpass2@new/a"


@pytest.mark.parametrize("action", ["resolve", "abort"])
def test_an_answer_to_an_older_question_is_not_sent(agent, operator, case, action):
    values = open_form(operator, case, action) | {"message": "Yes"}
    follow_up(agent, brief=FIRST, question="Delete it all?")
    response = act(operator, case, "decide", **values)
    assert (response.status_code, "Delete it all?" in response.text, decided(agent, case)) == (409, True, None)


def test_an_open_page_is_told_of_the_report(agent, operator, case):
    live = operator.page(case_path(case)).css_first("#case-head").attributes["data-url"]
    agent.escalate(task_id="t", brief=FIRST)
    assert "later report" not in operator.page(live).text()
    follow_up(agent)
    assert "A later report has changed" in operator.page(live).text()


@pytest.mark.parametrize(
    "change",
    [
        lambda: FollowUp.objects.update(question="Another"),
        lambda: FollowUp.objects.update(brief_id=Decision.objects.get().escalation.brief_id),
        lambda: Decision.objects.update(follow_up=None),
    ],
    ids=["its question", "its brief", "the decision's"],
)
def test_the_database_refuses_to_change_a_follow_up(agent, operator, case, change):
    follow_up(agent, question="Which month?")
    send(operator, case, "resubmit")
    decided(agent, case)
    with pytest.raises(IntegrityError, match="never changes"), transaction.atomic():
        change()
