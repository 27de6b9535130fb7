import json

import pytest

from escalations.models import Decision
from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, form_on, open_form, send, values_of
from tests.support.documents import DELICATE_BRIEF, SECRET, report_with

APPROVAL = {
    "kind": "approval",
    "brief": {"task": "Refund", "call": {"name": "refund", "args": {"amount": 20, "order": "007", "notify": False}}},
}


@pytest.mark.parametrize(
    ("typed", "result"),
    [
        ('{"rows": 3}', {"rows": 3}),
        ("42", 42),
        ("007", "007"),
        ("Use the EU\r\nledger", "Use the EU\nledger"),
        ("NaN", "NaN"),
    ],
)
def test_without_a_choice_a_result_is_json_if_it_parses_and_otherwise_text(agent, operator, typed, result):
    escalation = agent.escalate()
    assert send(operator, escalation, "resolve", result=typed, **{"result-as": []}).url == case_path(escalation)
    assert decided(agent, escalation)["result"] == result


def test_editing_the_task_leaves_every_other_value_exactly_as_it_was(agent, operator):
    escalation = agent.post("/escalations", report_with(DELICATE_BRIEF)).json()
    assert SECRET not in str(open_form(operator, escalation, "resubmit"))
    send(operator, escalation, "resubmit", task="Pay half")
    decided(agent, escalation)
    assert (
        DELICATE_BRIEF.replace("Pay the invoices", "Pay half")
        in agent.get(f"/escalations/{escalation['id']}/decision").text
    )


def test_editing_the_json_leaves_every_other_value_exactly_as_it_was(agent, operator):
    escalation = agent.post("/escalations", report_with(DELICATE_BRIEF)).json()
    rest = open_form(operator, escalation, "resubmit")["rest"]
    send(operator, escalation, "resubmit", rest=rest.replace('"alpha": 2', '"alpha": 3'))
    decided(agent, escalation)
    assert (
        DELICATE_BRIEF.replace('"alpha":2', '"alpha":3') in agent.get(f"/escalations/{escalation['id']}/decision").text
    )


@pytest.mark.parametrize(
    "brief",
    [
        {
            "task": "\n one\r\ntwo\rthree \n",
            "constraints": [" a ", "b"],
            "retry_budget": "3",
            "acceptance_criteria": [],
        },
        {"task": "a\x00b", "constraints": ["two\nlines", ""], "retry_budget": None, "acceptance_criteria": [{"id": 1}]},
        {
            "goal": {"text": "g"},
            "task": "",
            "constraints": "be brief",
            "retry_budget": 2.5,
            "acceptance_criteria": None,
        },
        {"task": "t" * 150_000, "context": "c" * 150_000},
    ],
    ids=["line ends", "odd strings", "odd types", "huge"],
)
def test_an_untouched_form_sends_the_brief_back_unchanged(agent, operator, brief):
    escalation = agent.escalate(brief=brief)
    send(operator, escalation, "resubmit")
    assert json.dumps(decided(agent, escalation)["brief"]) == json.dumps(brief)


def test_the_fields_amend_lists_and_the_budget_and_keep_windows_line_ends(agent, operator):
    escalation = agent.escalate(brief={"task": "a\r\nb", "constraints": ["old"], "tier": 1})
    send(
        operator,
        escalation,
        "resubmit",
        task="a\r\nc",
        constraints="old\r\n\r\nnew",
        acceptance_criteria="green",
        retry_budget="5",
    )
    assert list(decided(agent, escalation)["brief"].items()) == [
        ("task", "a\r\nc"), ("constraints", ["old", "new"]), ("tier", 1), ("acceptance_criteria", ["green"]),
        ("retry_budget", 5),
    ]  # fmt: skip


def test_a_huge_brief_is_amended_by_a_patch(agent, operator):
    escalation = agent.escalate(brief={"task": "t", "context": "c" * 200_000, "tier": 1})
    send(operator, escalation, "resubmit", rest='{"tier": null}')
    assert decided(agent, escalation)["brief"] == {"task": "t", "context": "c" * 200_000}


@pytest.mark.parametrize(
    ("action", "typed", "words"),
    [
        ("abort", {"note": "kept"}, "needs a message"),
        ("resolve", {"result": '{"rows":\n 3,}', "result-as": "json", "note": "kept"}, "line 2"),
        ("resubmit", {"rest": '{\n\n"a": }', "task": "kept"}, "line 3"),
        ("resubmit", {"rest": "[]", "task": "kept"}, "JSON object"),
        ("resubmit", {"rest": '{"goal_anchor": "other"}', "task": "kept"}, "goal_anchor can't be changed"),
        ("resubmit", {"rest": '{"task": "other"}', "task": "kept"}, "both here and in its own field"),
        ("resubmit", {"retry_budget": "1,000", "task": "kept"}, "without separators"),
        ("resubmit", {"task": " ", "message": "kept"}, "is required"),
    ],
)
def test_an_invalid_form_says_why_and_keeps_what_was_typed(agent, operator, action, typed, words):
    escalation = agent.escalate(brief={"task": "t", "goal_anchor": "g"})
    response = send(operator, escalation, action, **typed)
    form = form_on(html(response), action)
    assert (response.status_code, decided(agent, escalation)) == (422, None)
    assert words in form.css_first("[role=alert]").text()
    assert "kept" in values_of(form).values()


@pytest.mark.parametrize(("closing", "words"), [("decide", "by admin: abort"), ("withdraw", "withdrew")])
def test_a_form_that_comes_too_late_is_refused_with_its_draft_kept(agent, operator, admin, closing, words):
    escalation = agent.escalate()
    values = open_form(operator, escalation, "resubmit") | {"task": "My careful draft"}
    if closing == "decide":
        admin.decide(escalation, "abort", message="Stop")
    else:
        agent.post(f"/escalations/{escalation['id']}/withdraw")
    response = operator.pages.post(f"{case_path(escalation)}decide/", values)
    form = form_on(html(response), "resubmit")
    assert (response.status_code, values_of(form)["task"]) == (409, "My careful draft")
    assert words in form.text()


def test_the_changes_can_be_seen_before_sending(agent, operator):
    escalation = agent.escalate()
    page = html(send(operator, escalation, "resubmit", task="Sync the mirror", preview="1"))
    assert (page.css_first(".diff del mark").text(), page.css_first(".diff ins mark").text()) == ("ledger", "mirror")
    assert decided(agent, escalation) is None


def test_a_case_shows_how_its_brief_changed_between_revisions(agent, operator):
    first = agent.escalate(task_id="t", brief={"task": "t", "limit": 3, "api_key": SECRET})
    operator.decide(first, patch={"limit": "3", "api_key": SECRET + "x"})
    second = agent.escalate(task_id="t", brief=decided(agent, first)["brief"])
    diff = operator.page(case_path(second)).css_first("#brief .diff")
    assert [each.text() for each in diff.css("del, ins")] == ["Was: 3", 'Now: "3"']
    assert "A secret is changed too" in diff.text()


def test_chosen_salvaged_work_goes_into_the_new_brief(agent, operator):
    escalation = agent.escalate(result={"status": "partial", "completed": ["parse", "match"], "artifacts": ["a.csv"]})
    send(operator, escalation, "resubmit", salvage=["1-completed-1", "1-artifacts-0"])
    assert decided(agent, escalation)["brief"]["context"] == {
        "_salvaged": {"completed": ["match"], "artifacts": ["a.csv"]}
    }


def test_the_form_offers_the_other_agents_for_a_handoff(agent, make_agent, operator, other_queue):
    make_agent("billing-bot"), make_agent("stranger", other_queue)
    escalation = agent.escalate()
    options = operator.page(case_path(escalation)).css("select[name=handoff] option")
    assert [each.attributes["value"] or "" for each in options] == ["", "billing-bot"]
    send(operator, escalation, "resubmit", handoff="billing-bot", payload='{"invoice": 7}', **{"payload-as": "json"})
    assert decided(agent, escalation)["handoff"] == {"agent": "billing-bot", "payload": {"invoice": 7}}


def test_an_approval_has_its_own_labels_and_its_arguments_keep_their_types(agent, operator):
    escalation = agent.escalate(**APPROVAL)
    buttons = operator.page(case_path(escalation)).css(".decision > summary")
    assert [each.text(deep=False).strip() for each in buttons] == ["Approve", "Answer instead", "Reject"]
    assert send(operator, escalation, "resubmit", **{"arg-0": "ten"}).status_code == 422
    send(operator, escalation, "resubmit", **{"arg-0": "10", "arg-1": "008", "arg-2": "true"})
    assert (
        json.dumps(decided(agent, escalation)["brief"]["call"]["args"])
        == '{"amount": 10, "order": "008", "notify": true}'
    )


def test_only_the_allowed_decisions_are_offered_or_accepted(agent, operator):
    escalation = agent.escalate(allowed_actions=["resubmit"], editable=False)
    page = operator.page(case_path(escalation))
    assert [each.attributes["data-action"] for each in page.css(".decision")] == ["resubmit", "abort"]
    assert "task" not in values_of(form_on(page, "resubmit"))
    forced = operator.pages.post(f"{case_path(escalation)}decide/", {"action": "resolve", "message": "m"})
    assert (forced.status_code, decided(agent, escalation)) == (422, None)


def test_a_schema_of_simple_fields_becomes_a_form(agent, operator):
    properties = {
        "ledger": {"$ref": "#/$defs/Ledger"}, "rows": {"type": "integer", "minimum": 1}, "code": {"type": "string"},
        "final": {"type": "boolean"}, "remark": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    }  # fmt: skip
    schema = {"$defs": {"Ledger": {"enum": ["EU", "US"]}}, "properties": properties, "required": ["ledger", "rows"]}
    escalation = agent.escalate(kind="question", result_schema=schema)
    typed = {"result-0": '"EU"', "result-1": "0", "result-2": "007", "result-3": "false"}
    assert "least 1" in html(send(operator, escalation, "resolve", **typed)).css_first("#resolve-result-1_error").text()
    send(operator, escalation, "resolve", **typed | {"result-1": "3"})
    assert decided(agent, escalation)["result"] == {"ledger": "EU", "rows": 3, "code": "007", "final": False}


def test_starting_from_an_earlier_decision_applies_its_amendment_to_this_brief(agent, operator):
    earlier = agent.escalate(brief={"task": "March", "context": {"host": "a", "month": 3}})
    operator.decide(earlier, patch={"context": {"host": "b"}, "constraints": ["Go slowly"]}, message="Other host")
    escalation = agent.escalate(brief={"task": "April", "context": {"host": "a", "month": 4}})
    operator.pages.post(
        f"{case_path(escalation)}decide/", open_form(operator, escalation, "resubmit", **{"from": earlier["id"]})
    )
    decision = decided(agent, escalation)
    assert decision["brief"] == {"task": "April", "context": {"host": "b", "month": 4}, "constraints": ["Go slowly"]}
    assert decision["message"] == "Other host"


def test_a_decision_records_the_last_attempt_that_the_operator_was_shown(agent, operator):
    escalation = agent.escalate(task_id="t")
    values = open_form(operator, escalation, "resubmit")
    agent.escalate(task_id="t")
    operator.pages.post(f"{case_path(escalation)}decide/", values)
    decided(agent, escalation)
    assert (Decision.objects.get().last_attempt_seen, Decision.objects.get().via) == (1, "page")


def test_an_auditor_gets_no_forms_and_cannot_decide(agent, auditor):
    escalation = agent.escalate()
    assert auditor.page(case_path(escalation)).css(".decision") == []
    assert auditor.pages.post(f"{case_path(escalation)}decide/", {"action": "resubmit"}).status_code == 403


def test_an_option_that_holds_a_secret_is_shown_masked_and_sent_unmasked(agent, operator):
    escalation = agent.escalate(kind="question", result_schema={"enum": ["none", f"use {SECRET}"]})
    assert SECRET not in operator.pages.get(case_path(escalation)).text
    send(operator, escalation, "resolve", result='"use [REDACTED]"')
    assert decided(agent, escalation)["result"] == f"use {SECRET}"


def test_options_that_look_alike_once_masked_are_not_guessed_between(agent, operator):
    escalation = agent.escalate(kind="question", result_schema={"enum": [SECRET, f"{SECRET}x"]})
    assert "look alike" in send(operator, escalation, "resolve", result='"[REDACTED]"').text
    assert decided(agent, escalation) is None


def test_starting_from_an_earlier_result_never_offers_a_mask_as_the_answer(agent, operator):
    earlier = agent.escalate()
    operator.decide(earlier, "resolve", result={"api_key": SECRET}, message="The new key")
    values = open_form(operator, agent.escalate(), "resolve", **{"from": earlier["id"]})
    assert (values["result"].strip(), values["message"].strip()) == ("", "The new key")
