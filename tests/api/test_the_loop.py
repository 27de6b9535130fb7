from concurrent.futures import ThreadPoolExecutor

from tests.support.servers import eventually


def test_an_agent_files_a_failure_and_gets_the_decision(agent, operator):
    escalation = agent.escalate(task_id="ledger", attempts=[{"error": "timed out"}])
    assert agent.poll(escalation) == {"state": "open", "decision": None}
    operator.decide(escalation, patch={"task": "Use the mirror"})
    assert agent.poll(escalation)["decision"]["brief"] == {"task": "Use the mirror"}
    assert agent.attempt("ledger", result={"status": "done"})["action"] == "complete"
    assert operator.read(escalation)["outcome"] == "worked"
    assert [item["id"] for item in agent.listed(task_id="ledger")] == [escalation["id"]]
    assert agent.get("/openapi.json").status_code == 200


def test_a_parked_poll_is_answered_by_a_decision(server):
    escalation = server.agent.escalate()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.agent.poll, escalation, 60)
        eventually(lambda: server.operator.read(escalation)["last_waited_at"])
        server.operator.decide(escalation, "abort", message="Stop")
        assert waiting.result(30)["decision"]["message"] == "Stop"
