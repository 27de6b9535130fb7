import pytest

from tests.support.documents import DELICATE_BRIEF, pointers, report_with

APPROVAL = {"kind": "approval", "brief": {"task": "Refund", "call": {"name": "refund", "args": {"amount": 20}}}}


def propose(operator, escalation, **decision):
    return operator.post(f"/escalations/{escalation['id']}/decision", decision)


@pytest.mark.parametrize("result", [{"rows": 3}, "007", 0, False, "", []])
def test_a_resolve_carries_any_json_to_the_agent(agent, operator, result):
    escalation = agent.escalate()
    operator.decide(escalation, "resolve", result=result)
    standing = agent.poll(escalation)
    assert (standing["state"], repr(standing["decision"]["result"])) == ("decided", repr(result))
    assert standing["decision"]["decided_by"] == {"type": "operator", "name": "operator"}


def test_who_decided_comes_from_the_token(agent, operator):
    decision = operator.decide(agent.escalate(), decided_by={"type": "operator", "name": "admin"})
    assert decision["decided_by"]["name"] == "operator"


def test_a_note_never_reaches_the_agent(agent, operator):
    escalation = agent.escalate()
    assert operator.decide(escalation, "abort", message="Stop", note="between us")["note"] == "between us"
    path = f"/escalations/{escalation['id']}"
    answers = [
        agent.get(path),
        agent.get(f"{path}/decision"),
        agent.get("/escalations"),
        agent.post(f"{path}/withdraw"),
    ]
    assert ["Stop" in answer.text and "between us" not in answer.text for answer in answers] == [True] * 4


def test_a_patch_changes_one_field_and_nothing_else(agent, operator):
    escalation = agent.post("/escalations", report_with(DELICATE_BRIEF)).json()
    operator.decide(escalation, patch={"task": "Pay half"})
    assert (
        DELICATE_BRIEF.replace("Pay the invoices", "Pay half")
        in agent.get(f"/escalations/{escalation['id']}/decision").text
    )


def test_a_patch_merges_and_removes(agent, operator):
    escalation = agent.escalate(brief={"task": "t", "context": {"a": 1, "b": 2}, "tier": 3})
    brief = operator.decide(escalation, patch={"context": {"a": None, "c": 3}, "tier": None})["brief"]
    assert brief == {"task": "t", "context": {"b": 2, "c": 3}}


def test_a_resubmit_zeroes_the_retry_count_only_where_there_is_one(agent, operator):
    assert operator.decide(agent.escalate(brief={"task": "t", "retry_count": 3}))["brief"] == {
        "task": "t",
        "retry_count": 0,
    }
    assert operator.decide(agent.escalate(brief={"task": "t"}))["brief"] == {"task": "t"}


def test_each_round_gets_the_newest_brief_and_only_that(agent, operator):
    first = agent.escalate(task_id="t", brief={"task": "one", "old": True})
    second = agent.escalate(task_id="t", brief=operator.decide(first, brief={"task": "two"})["brief"])
    operator.decide(second, patch={"task": "three"})
    assert [agent.poll(escalation)["decision"]["brief"] for escalation in (first, second)] == [
        {"task": "two"},
        {"task": "three"},
    ]
    assert agent.read(first)["brief"] == {"task": "one", "old": True}


@pytest.mark.parametrize(
    ("report", "decision", "pointer"),
    [
        ({}, {}, "/action"),
        ({}, {"action": "approve"}, "/action"),
        ({}, {"action": "abort", "message": " "}, "/message"),
        ({}, {"action": "resolve"}, "/result"),
        ({}, {"action": "resolve", "message": "m", "patch": {}}, "/patch"),
        ({}, {"action": "resubmit", "pacth": {"task": "x"}}, "/pacth"),
        ({}, {"action": "resubmit", "brief": {"task": "x"}, "patch": {}}, "/patch"),
        ({}, {"action": "resubmit", "patch": {"task": None}}, "/patch/task"),
        ({"allowed_actions": ["resolve"]}, {"action": "resubmit"}, "/action"),
        ({"editable": False}, {"action": "resubmit", "patch": {"task": "x"}}, "/patch"),
        (
            {"brief": {"task": "t", "goal_anchor": "g"}},
            {"action": "resubmit", "brief": {"task": "t"}},
            "/brief/goal_anchor",
        ),
        (
            {"brief": {"task": "t", "brief_id": 1}},
            {"action": "resubmit", "patch": {"brief_id": True}},
            "/patch/brief_id",
        ),
        (APPROVAL, {"action": "resubmit", "patch": {"call": {"name": "wire"}}}, "/patch"),
        (APPROVAL, {"action": "resubmit", "patch": {"task": "Other"}}, "/patch"),
        (APPROVAL, {"action": "resubmit", "patch": {"call": {"args": None}}}, "/patch/call/args"),
    ],
)
def test_a_decision_that_is_not_allowed_is_refused_and_leaves_it_open(agent, operator, report, decision, pointer):
    escalation = agent.escalate(**report)
    assert pointers(propose(operator, escalation, **decision)) == [pointer]
    assert agent.poll(escalation)["state"] == "open"


def test_a_brief_that_may_not_be_amended_can_go_back_unchanged(agent, operator):
    escalation = agent.escalate(editable=False)
    assert operator.decide(escalation, brief=escalation["brief"])["brief"] == escalation["brief"]


def test_an_approval_can_be_given_with_other_arguments(agent, operator):
    decision = operator.decide(agent.escalate(**APPROVAL), patch={"call": {"args": {"amount": 10}}})
    assert decision["brief"]["call"] == {"name": "refund", "args": {"amount": 10}}


def test_a_second_decision_gets_a_conflict_with_the_first(agent, operator, admin):
    escalation = agent.escalate()
    first = operator.decide(escalation, "abort", message="Stop")
    second = propose(admin, escalation, action="resolve", result=1)
    assert (second.status_code, second.json()["state"], second.json()["decision"]) == (409, "decided", first)


def test_a_withdrawn_escalation_leaves_the_case_list_and_cannot_be_decided(agent, operator):
    escalation = agent.escalate()
    for _ in range(2):
        assert agent.post(f"/escalations/{escalation['id']}/withdraw").json()["state"] == "withdrawn"
    refused = propose(operator, escalation, action="resubmit")
    assert (refused.status_code, refused.json()["state"], refused.json()["decision"]) == (409, "withdrawn", None)
    assert operator.listed(state="open") == []


def test_a_decided_escalation_cannot_be_withdrawn(agent, operator):
    escalation = agent.escalate()
    operator.decide(escalation)
    refused = agent.post(f"/escalations/{escalation['id']}/withdraw")
    assert (refused.status_code, refused.json()["decision"]["action"]) == (409, "resubmit")


def test_only_the_agent_itself_counts_as_waiting_or_fetching(agent, operator):
    escalation = agent.escalate()
    operator.poll(escalation)
    assert operator.read(escalation)["last_waited_at"] is None
    agent.poll(escalation)
    operator.decide(escalation)
    operator.poll(escalation)
    assert operator.read(escalation)["last_waited_at"]
    assert operator.read(escalation)["fetched_at"] is None
    agent.poll(escalation)
    fetched = operator.read(escalation)["fetched_at"]
    agent.poll(escalation)
    assert fetched
    assert operator.read(escalation)["fetched_at"] == fetched


@pytest.mark.parametrize("wait", ["soon", "-1", "nan"])
def test_an_invalid_wait_is_refused(agent, wait):
    assert pointers(agent.get(f"/escalations/{agent.escalate()['id']}/decision", wait=wait)) == ["/wait"]


@pytest.mark.parametrize("number", ["NaN", "-Infinity", "1e999"])
def test_a_non_finite_number_in_a_patch_is_refused(agent, operator, number):
    escalation = agent.escalate(brief={"task": "Pay", "limit": 20})
    body = f'{{"action": "resubmit", "patch": {{"limit": {number}}}}}'
    assert pointers(operator.post(f"/escalations/{escalation['id']}/decision", body)) == ["/patch/limit"]
    assert agent.poll(escalation)["state"] == "open"
