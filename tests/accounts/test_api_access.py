import pytest

from tests.support.callers import FAILURE

ABORT = {"action": "abort", "message": "Stop"}


@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Basic abc", "Bearer é"])
def test_a_missing_or_wrong_token_is_401(client, db, header):
    response = client.get("/api/v1/escalations", headers={"Authorization": header} if header else {})
    assert (response.status_code, response["WWW-Authenticate"], response.json()["status"]) == (401, "Bearer", 401)


def test_a_login_cookie_does_not_authenticate_the_api(operator):
    assert operator.pages.get("/api/v1/escalations").status_code == 401


def test_two_agents_with_one_task_id_neither_see_nor_touch_each_other(agent, make_agent):
    other = make_agent("other")
    mine, theirs = agent.escalate(task_id=1), other.escalate(task_id=1)
    other.attempt("1", result={"status": "done"})
    assert mine["id"] != theirs["id"]
    assert [(item["id"], item["state"]) for item in agent.listed(task_id="1")] == [(mine["id"], "open")]
    assert other.get(f"/escalations/{mine['id']}").status_code == 404
    assert other.post(f"/escalations/{mine['id']}/withdraw").status_code == 404


def test_what_a_caller_sees_but_may_not_do_is_403(agent, operator, auditor):
    path = f"/escalations/{agent.escalate()['id']}"
    refused = [
        agent.post(f"{path}/decision", ABORT),
        auditor.post(f"{path}/decision", ABORT),
        operator.post(f"{path}/withdraw"),
        operator.post("/escalations", FAILURE),
        operator.post("/attempts", FAILURE),
    ]
    assert [response.status_code for response in refused] == [403] * 5


def test_a_role_in_one_queue_gives_nothing_in_another(agent, outsider):
    path = f"/escalations/{agent.escalate()['id']}"
    assert outsider.listed() == []
    assert (outsider.get(path).status_code, outsider.post(f"{path}/decision", ABORT).status_code) == (404, 404)


def test_an_unknown_path_or_method_gets_a_problem_document(agent):
    for response, status in (
        (agent.get("/nothing"), 404),
        (agent.get("/attempts"), 405),
        (agent.get("/escalations/%00"), 404),
    ):
        assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")


def test_a_runaway_token_is_slowed_down_and_the_others_are_not(agent, make_agent, settings):
    other, settings.RATE_LIMIT = make_agent("other"), 0.1
    answers = [agent.get("/escalations") for _ in range(20)]
    assert (answers[0].status_code, answers[-1].status_code) == (200, 429)
    assert int(answers[-1]["Retry-After"]) >= 1
    assert other.get("/escalations").status_code == 200
