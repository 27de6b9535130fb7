import json
import tracemalloc

from escalations.lib import streaming

SIZE = 400_000


def report_large_attempts(agent, count):
    for number in range(count):
        escalation = agent.escalate(task_id="large", result={"number": number, "output": "row " * (SIZE // 4)})
    return escalation


def test_large_attempts_are_streamed_and_read_the_same_as_small_ones(agent, operator, monkeypatch):
    escalation = report_large_attempts(agent, 5)
    paths = [f"/escalations/{escalation['id']}{end}" for end in ("", "/attempts")]
    responses = [caller.get(path) for caller in (agent, operator) for path in paths]
    assert all(response.streaming for response in responses)
    streamed = [response.getvalue() for response in responses]
    assert [attempt["result"]["number"] for attempt in json.loads(streamed[0])["attempts"]] == [0, 1, 2, 3, 4]
    monkeypatch.setattr(streaming, "_BATCH_SIZE", 100 * SIZE)
    assert streamed == [caller.get(path).content for caller in (agent, operator) for path in paths]


def test_memory_does_not_grow_with_the_attempts(agent):
    escalation = report_large_attempts(agent, 30)
    tracemalloc.start()
    size = sum(map(len, agent.get(f"/escalations/{escalation['id']}").streaming_content))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size > 30 * SIZE
    assert peak < size / 2


def test_a_large_inbox_is_streamed_most_urgent_first(make_agent):
    supervisor = make_agent("lead")
    agent = make_agent("worker", supervisor=supervisor)
    for severity in ("low", "high", "normal", "critical"):
        agent.escalate(task_id=severity, severity=severity, brief="row " * (SIZE // 4))
    response = supervisor.get("/inbox")
    assert response.streaming
    items = json.loads(response.getvalue())["items"]
    assert [item["task_id"] for item in items] == ["critical", "high", "normal", "low"]
