"""A resubmit can go to another agent of the queue."""

import pytest

PAYLOAD = {"z": 3544790567247868102, "a": ["007", None, 1.0, "\x00"]}


@pytest.fixture(autouse=True)
def researcher(make_agent):
    return make_agent("researcher")


def hand_off(caller, escalation, handoff, action="resubmit"):
    decision = {"action": action, "message": "Over to you", "handoff": handoff}
    return caller.post(f"/escalations/{escalation['id']}/decision", decision)


@pytest.mark.parametrize("payload", [PAYLOAD, [], "text", 0, None])
def test_the_reporting_agent_gets_the_name_the_brief_and_the_exact_payload(agent, operator, researcher, payload):
    escalation = agent.escalate()
    operator.decide(escalation, patch={"depth": 2}, handoff={"agent": "researcher", "payload": payload})
    decision = agent.poll(escalation)["decision"]
    assert (decision["handoff"]["agent"], repr(decision["handoff"]["payload"])) == ("researcher", repr(payload))
    assert decision["brief"] == escalation["brief"] | {"depth": 2}
    assert researcher.get(f"/escalations/{escalation['id']}").status_code == 404


@pytest.mark.parametrize("decider", ["operator", "planner"])
def test_a_handoff_event_names_both_agents_and_omits_the_payload(make_agent, operator, decider):
    planner = make_agent("planner")
    escalation = make_agent("coder", supervisor=planner).escalate()
    caller = {"operator": operator, "planner": planner}[decider]
    caller.decide(escalation, handoff={"agent": "researcher", "payload": "private notes"})
    answer = operator.get("/events", escalation_id=escalation["id"])
    (event,) = [event for event in answer.json()["items"] if event["type"] == "escalation.handed_off"]
    assert (event["data"]["from"], event["data"]["to"], event["actor"]["name"]) == ("coder", "researcher", decider)
    assert "private notes" not in answer.text


@pytest.mark.parametrize("name", ["nobody", "stranger", "ledger-bot"])
def test_a_handoff_to_an_unknown_agent_is_refused_with_the_known_names(agent, operator, make_agent, other_queue, name):
    make_agent("stranger", other_queue)
    escalation = agent.escalate()
    response = hand_off(operator, escalation, {"agent": name})
    (error,) = response.json()["errors"]
    assert (response.status_code, error["pointer"]) == (422, "/handoff/agent")
    assert error["detail"].endswith(": researcher.")
    assert agent.poll(escalation)["state"] == "open"


@pytest.mark.parametrize("handoff", [{"payload": 1}, {"agent": 5}, {"agent": "a\x00"}, {"agent": "\ud800"}, [1], 5])
def test_a_malformed_handoff_is_refused(agent, operator, handoff):
    assert hand_off(operator, agent.escalate(), handoff).status_code == 422


@pytest.mark.parametrize("action", ["resolve", "abort"])
def test_only_a_resubmit_hands_off(agent, operator, action):
    assert hand_off(operator, agent.escalate(), {"agent": "researcher"}, action).status_code == 422


def test_an_approval_cant_be_handed_off(agent, operator):
    approval = agent.escalate(kind="approval", brief={"task": "Refund", "call": {"name": "refund", "args": {}}})
    assert hand_off(operator, approval, {"agent": "researcher"}).status_code == 422
