"""Failures, questions and approvals, against a real server."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from agency_client import Agency, AsyncAgency, Decision, Refused, WaitTimeout, Withdrawn


def test_wait_returns_the_amended_brief(agency, operator):
    brief = {"task": "Pay", "amount": Decimal("1.50"), "due": datetime(2026, 1, 1, tzinfo=UTC), "id": 2**63, "n": "007"}
    operator.will(Decision.resubmit(patch={"amount": "2.00"}, message="Use the new price"))
    decision = agency.escalate(brief, error=ValueError("Wrong price")).wait()
    assert list(decision.brief.items()) == list({**brief, "amount": Decimal("2.00")}.items())
    assert (decision.action, decision.message) == ("resubmit", "Use the new price")
    assert decision.decided_by == {"type": "operator", "name": "operator"}
    assert operator.seen[0].attempts[0]["error"]["type"] == "ValueError"


def test_the_async_client_works_across_event_loops(agency, operator):
    client = AsyncAgency()
    operator.will(Decision.resolve({"rows": 3}))
    escalation = asyncio.run(client.escalate("Count the rows", error="No table"))
    assert asyncio.run(escalation.wait()).result == {"rows": 3}
    assert asyncio.run(client.find(escalation.task_id)).state == "decided"


def test_handle_keeps_the_task_across_amended_briefs(agency):
    @dataclass
    class Brief:
        task: str
        context: dict | None = None
        retry_count: int = 0

    first = agency.handle(Brief("Write both parts"), {"status": "partial", "completed": ["one"]})
    assert (first.action, first.salvaged_result) == ("salvage_and_retry", {"completed": ["one"]})
    assert (first.amended_brief.retry_count, first.amended_brief.context["_previous_failure"]["attempt"]) == (1, 1)
    second = agency.handle(first.amended_brief, {"status": "blocked", "blockers": ["No access"]})
    assert (second.action, second.task_id, second.escalation.reason) == ("escalate", first.task_id, "blocked")
    assert second.reason
    assert agency.handle(first.amended_brief, {"status": "done"}).action == "complete"
    with pytest.raises(Withdrawn):
        second.escalation.wait()


def test_a_question_gets_an_answer_that_meets_its_schema(agency, operator):
    question = agency.ask("How many?", result_schema={"type": "integer"})
    assert set(question.allowed_actions) == {"resolve", "abort"}
    with pytest.raises(Refused, match="/result") as refused:
        operator.decide(question, Decision.resolve("many"))
    assert refused.value.status_code == 422
    operator.decide(question, Decision.resolve(0))
    assert question.wait().result == 0


def test_each_approval_has_its_own_answer(agency, operator):
    small, large = (agency.request_approval("refund", {"amount": Decimal(n)}, task_id="refunds") for n in (20, 2000))
    operator.decide(small, Decision.resubmit(patch={"call": {"args": {"amount": 15}}}))
    operator.decide(large, Decision.abort("Too much"))
    assert (small.wait().approved, small.wait().args) == (True, {"amount": Decimal(15)})
    assert (large.wait().approved, large.wait().args) == (False, None)


def test_one_approval_never_covers_a_second_call(agency, operator):
    assert agency.request_approval("refund", {"n": 1}).id != agency.request_approval("refund", {"n": 1}).id
    ids = set()
    for _ in range(3):
        approval = agency.request_approval("refund", {"n": 1}, task_id="repeated")
        operator.decide(approval, Decision.resubmit())
        assert approval.wait().approved
        ids.add(approval.id)
    assert len(ids) == 3


def test_different_failures_of_a_brief_without_an_id_stay_apart(agency):
    assert agency.escalate("Refund", error="No order 1").id != agency.escalate("Refund", error="No order 2").id


def test_a_timed_out_wait_can_be_repeated(agency, operator):
    escalation = agency.escalate("Wait a little")
    with pytest.raises(WaitTimeout, match="still open"):
        escalation.wait(timeout=0.1)
    operator.decide(escalation, Decision.abort("No"))
    assert escalation.wait(timeout=0).action == "abort"
    with pytest.raises(Refused, match="409"):
        escalation.withdraw()


def test_a_deadline_applies_its_decision(agency):
    decision = agency.ask("Anyone?", timeout_seconds=1, on_timeout=Decision.resolve("nobody")).wait(20)
    assert (decision.result, decision.decided_by["type"]) == ("nobody", "deadline")


def test_a_wrong_token_fails_before_any_work(agency):
    with pytest.raises(Refused, match="token is wrong"):
        Agency(f"{agency.url}/api/v1/", "wrong").run("x", pytest.fail)


def test_an_oversized_transcript_is_trimmed_with_a_warning(agency, caplog):
    transcript = [{"role": "user", "content": "Read the log"}, {"role": "assistant", "content": "line\n" * 2_000_000}]
    escalation = agency.escalate("Read a long log", error="Context too long", transcript=transcript)
    assert escalation.state == "open"
    assert escalation.warnings[0].startswith("transcript: trimmed")
    assert "transcript: trimmed" in caplog.text


def test_an_escalation_that_is_found_again_has_its_decision(agency, operator):
    escalation = agency.escalate("Find me", labels={"env": "test"})
    assert (escalation.queue, escalation.labels, escalation.decision) == ("default", {"env": "test"}, None)
    operator.decide(escalation, Decision.resolve(7))
    assert agency.find(escalation.task_id).decision.result == 7
