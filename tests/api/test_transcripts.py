"""Reading a stored transcript back."""

from tests.support.callers import FAILURE

RETRIED = {"task_id": "sync", "brief": "Sync", "error": "503 Service Unavailable"}


def said(text):
    return [{"role": "user", "content": text}]


def test_an_escalation_returns_its_latest_transcript_masked(agent, operator):
    agent.post("/escalations", FAILURE | {"task_id": "sync", "transcript": said("First")})
    escalation = agent.post(
        "/escalations", FAILURE | {"task_id": "sync", "transcript": said("password=hunter22")}
    ).json()
    for caller in (agent, operator):
        response = caller.get(f"/escalations/{escalation['id']}/transcript")
        assert response.json() == {"transcript": said("password=[REDACTED]")}


def test_a_supervisor_reads_the_transcript_of_an_escalation_in_its_inbox(make_agent):
    planner = make_agent("planner")
    escalation = (
        make_agent("coder", supervisor=planner).post("/escalations", FAILURE | {"transcript": said("Hi")}).json()
    )
    path = f"/escalations/{escalation['id']}/transcript"
    assert (planner.get(path).json(), make_agent("other").get(path).status_code) == ({"transcript": said("Hi")}, 404)


def test_a_task_returns_the_transcript_of_an_attempt_that_did_not_escalate(agent, make_agent):
    for text in ("First", "Second"):
        agent.post("/attempts", RETRIED | {"transcript": said(text)})
    assert agent.get("/tasks/transcript", task_id="sync").json() == {"transcript": said("Second")}
    assert make_agent("other").get("/tasks/transcript", task_id="sync").status_code == 404


def test_no_transcript_is_a_404_that_says_so(agent):
    response = agent.get(f"/escalations/{agent.escalate()['id']}/transcript")
    assert (response.status_code, response.json()["detail"]) == (404, "This escalation has no transcript.")


def test_a_supervisor_loses_the_transcript_when_the_escalation_leaves_its_inbox(make_agent):
    director = make_agent("director")
    planner = make_agent("planner", supervisor=director)
    coder = make_agent("coder", supervisor=planner)
    escalation = coder.escalate(transcript=said("Hi"))
    path = f"/escalations/{escalation['id']}"

    def statuses():
        return [caller.get(f"{path}/transcript").status_code for caller in (coder, planner, director)]

    assert statuses() == [200, 200, 404]
    planner.post(f"{path}/pass")
    assert statuses() == [200, 404, 200]
    director.decide(escalation)
    assert statuses() == [200, 404, 404]


def test_only_members_of_the_queue_and_no_agent_below_read_a_transcript(agent, make_agent, auditor, outsider, client):
    path = f"/escalations/{agent.escalate(transcript=said('Hi'))['id']}/transcript"
    callers = (auditor, outsider, make_agent("helper", supervisor=agent))
    assert [caller.get(path).status_code for caller in callers] == [200, 404, 404]
    assert client.get(f"/api/v1{path}").status_code == 401
