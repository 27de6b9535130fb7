from escalations.models import Attempt, Escalation, Event
from tests.support.callers import FAILURE


def test_a_retry_creates_nothing_and_returns_the_current_escalation(agent, operator):
    first = agent.post("/escalations", FAILURE | {"odd": 1}, key="k").json()
    operator.decide(first)
    repeat = agent.post("/escalations/", {"odd": 1} | FAILURE, key='"k"')
    assert (repeat.status_code, repeat.json()["id"], repeat.json()["state"]) == (201, first["id"], "decided")
    assert repeat.json()["warnings"] == first["warnings"]
    assert Attempt.objects.count() == 1


def test_the_same_key_with_another_body_is_refused_unless_only_the_transcript_differs(agent):
    agent.post("/escalations", FAILURE, key="k")
    assert agent.post("/escalations", FAILURE | {"transcript": ["longer"]}, key="k").status_code == 201
    refused = agent.post("/escalations", FAILURE | {"error": "other"}, key="k")
    assert (refused.status_code, Escalation.objects.count()) == (422, 1)
    assert "Idempotency-Key" in refused.json()["detail"]


def test_a_key_belongs_to_one_caller_and_one_path(agent, make_agent):
    report = FAILURE | {"task_id": "t"}
    mine = agent.post("/escalations", report, key="k").json()
    assert make_agent("other").post("/escalations", report, key="k").json()["id"] != mine["id"]
    assert agent.post("/attempts", report, key="k").json()["attempt"] == 2


def test_a_refused_request_does_not_use_up_its_key(agent):
    assert agent.post("/escalations", {}, key="k").status_code == 422
    assert agent.post("/escalations", FAILURE, key="k").status_code == 201


def test_a_repeated_attempt_gets_the_same_verdict_and_costs_no_budget(agent):
    report = {"task_id": "t", "brief": "x", "error": "503 Service Unavailable"}
    verdicts = [agent.post("/attempts", report, key="k").json() for _ in range(5)]
    assert verdicts == [verdicts[0]] * 5
    assert agent.post("/attempts", report, key="next").json()["attempt"] == 2


def test_a_repeated_decision_gets_the_first_answer_rather_than_a_conflict(agent, operator):
    path = f"/escalations/{agent.escalate()['id']}/decision"
    first = operator.post(path, {"action": "resubmit"}, key="k")
    events = Event.objects.count()
    repeat = operator.post(path, {"action": "resubmit"}, key="k")
    assert (repeat.status_code, repeat.json(), Event.objects.count()) == (201, first.json(), events)
    assert operator.post(path, {"action": "resubmit"}, key="other").status_code == 409
