"""Budgets, rounds, fingerprints and outcomes, through the API."""

import pytest

from escalations.models import Attempt, Escalation
from tests.support.callers import at_once
from tests.triage.helpers import PERMANENT, TRANSIENT

DONE = {"status": "done"}
SECRET = "sk-ant-api03-" + "Ab1x" * 20


def exhaust(agent):
    return [agent.attempt(error=TRANSIENT) for _ in range(4)][-1]["escalation"]


@pytest.mark.parametrize(("budget", "failures", "stopped_at"), [(3, 700, 4), (1000, 20, 8)])
def test_an_agent_that_never_counts_its_retries_gets_one_escalation(agent, operator, budget, failures, stopped_at):
    brief = {"task": "Sync the ledger", "retry_count": 0, "retry_budget": budget}

    actions = [agent.attempt(brief=brief, error=TRANSIENT)["action"] for _ in range(failures)]

    assert actions.index("escalate") + 1 == stopped_at
    assert set(actions[stopped_at:]) == {"escalate"}
    assert len(operator.listed()) == 1


@pytest.mark.django_db(transaction=True)
def test_failures_that_arrive_together_are_each_counted(agent):
    verdicts = at_once(*[lambda: agent.attempt(error=TRANSIENT)] * 6)

    assert sorted(verdict["attempt"] for verdict in verdicts) == [1, 2, 3, 4, 5, 6]
    assert [verdict["action"] for verdict in verdicts].count("escalate") == 3
    assert Escalation.objects.count() == 1


def test_an_agent_that_follows_its_amended_brief_gets_the_whole_budget(agent):
    brief, seen = {"task": "Sync the ledger", "id": 3544790567247868102}, []
    while (verdict := agent.attempt(brief=brief, error=TRANSIENT))["action"] != "escalate":
        brief = verdict["amended_brief"]
        seen.append((brief["retry_count"], verdict["retry_delay_seconds"]))

    assert seen == [(1, 1), (2, 4), (3, 16)]
    assert brief["id"] == 3544790567247868102


def test_the_amended_brief_keeps_its_own_secret_and_masks_the_errors(agent):
    verdict = agent.attempt(brief={"task": "Sync", "key": SECRET}, error=f"503 Service Unavailable for {SECRET}")

    assert verdict["amended_brief"]["key"] == SECRET
    assert SECRET not in verdict["amended_brief"]["context"]["_previous_failure"]["error"]["message"]


def test_a_wait_stated_in_the_text_sets_the_delay(agent):
    assert agent.attempt(error="429 Rate limit reached. Please try again in 9m38s.")["retry_delay_seconds"] == 578


@pytest.mark.parametrize("ending", ["resubmit", "resolve", "abort", "withdraw", "success"])
def test_closing_a_failure_starts_a_new_round(agent, operator, ending):
    escalation = exhaust(agent)
    if ending == "withdraw":
        agent.post(f"/escalations/{escalation['id']}/withdraw")
    elif ending == "success":
        agent.attempt(result=DONE)
        assert agent.read(escalation)["state"] == "withdrawn"
    else:
        operator.decide(escalation, ending, message="Noted")

    verdict = agent.attempt(error=TRANSIENT)

    assert (verdict["action"], verdict["retry_delay_seconds"]) == ("retry", 1)


def test_completing_starts_a_new_round_with_nothing_spent(queue, agent):
    queue.spend_cap_usd = 5
    queue.save()
    agent.attempt(error=TRANSIENT, cost_usd=4)
    agent.attempt(result=DONE, cost_usd=4)

    assert agent.attempt(error=TRANSIENT, cost_usd=4)["retry_delay_seconds"] == 1


def test_answering_a_question_leaves_the_round_running(agent, operator):
    agent.attempt(error=TRANSIENT)
    question = agent.escalate(task_id="task", kind="question", question="Which ledger?", error=None)
    assert agent.attempt(error=TRANSIENT)["retry_delay_seconds"] == 4

    operator.decide(question, "resolve", message="The EU one")

    assert agent.attempt(error=TRANSIENT)["retry_delay_seconds"] == 16


def test_each_task_has_a_budget_of_its_own(agent, make_agent):
    exhaust(agent)

    assert agent.attempt("another", error=TRANSIENT)["action"] == "retry"
    assert make_agent("mail-bot").attempt(error=TRANSIENT)["action"] == "retry"


@pytest.mark.parametrize(
    ("reports", "outcome"),
    [
        ([{"result": DONE}], "worked"),
        ([{"error": TRANSIENT}], "failed"),
        ([{"result": DONE, "confidence": 0.1}], "failed"),
        ([{}, {"error": {"message": "Terminated", "phase": "shutdown"}}], "pending"),
        ([{}, {"result": DONE}, {"error": PERMANENT}], "worked"),
    ],
)
def test_the_next_success_or_failure_sets_a_decisions_outcome(agent, operator, reports, outcome):
    escalation = agent.attempt(error=PERMANENT)["escalation"]
    operator.decide(escalation)

    for report in reports:
        agent.attempt(**report)

    assert operator.read(escalation)["outcome"] == outcome


def test_a_failure_filed_without_triage_is_an_outcome_too(agent, operator):
    escalation = agent.escalate(task_id="task")
    operator.decide(escalation)

    agent.escalate(task_id="task")

    assert operator.read(escalation)["outcome"] == "failed"


def test_errors_that_differ_in_an_id_or_a_duration_share_a_fingerprint_on_both_endpoints(agent):
    agent.attempt("a", error="401 Unauthorized after 1.24s (request id: req_8f3a2b91c4d7)")
    agent.escalate(task_id="b", error="401 Unauthorized after 30.5s (request id: req_11aa09ffe2b3)")

    stored = {*Attempt.objects.values_list("fingerprint", "error_class")}
    assert stored == {*Escalation.objects.values_list("fingerprint", "error_class")}
    [(fingerprint, error_class)] = stored
    assert fingerprint
    assert error_class == "permanent"


def test_errors_that_differ_in_their_status_have_two_fingerprints(agent):
    for status in (401, 429):
        agent.escalate(error=f"Request failed with status code {status}")

    assert len({*Escalation.objects.values_list("fingerprint")}) == 2


def test_a_failure_without_an_error_has_no_fingerprint(agent):
    agent.attempt(result={"status": "blocked"})

    assert Escalation.objects.get().fingerprint == ""


def test_the_server_writes_a_summary_unless_the_agent_did(agent):
    summary = exhaust(agent)["summary"]
    assert summary.startswith("Sync the ledger — ")
    assert summary.endswith("503 Service Unavailable (4 attempts)")

    assert agent.attempt("own", error=PERMANENT, summary="Key revoked")["escalation"]["summary"] == "Key revoked"
