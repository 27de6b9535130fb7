import pytest
from django.apps import apps

from escalations.models import BriefRevision, Task
from tests.support.callers import case_path
from tests.support.documents import DELICATE_BRIEF, SECRET, pointers, report_with

LEAKS = f"key {SECRET}, Authorization: Bearer abcDEF123456abcDEF123456, at postgres://app:hunter2hunter2@db/app"
SECRETS = (SECRET, "abcDEF123456", "hunter2")


def test_secrets_outside_a_brief_and_a_result_are_never_stored(agent):
    report = {
        "error": {"message": LEAKS, "traceback": LEAKS}, "operation": {"name": LEAKS, "args": [LEAKS]},
        "transcript": [{"role": "tool", "content": LEAKS}], "summary": LEAKS, "labels": {"l": LEAKS}, "odd": LEAKS,
    }  # fmt: skip
    agent.post("/escalations", report | {"brief": "x", "question": LEAKS, "attempts": [{"error": LEAKS}]}, key="k")
    agent.post("/attempts", report | {"brief": "x", "task_id": "t"}, key="k")
    stored = repr([list(model.objects.values_list()) for model in apps.get_app_config("escalations").get_models()])
    assert stored.count("[REDACTED]") > 10
    assert [secret for secret in SECRETS if secret in stored] == []


def test_only_its_own_agent_gets_a_brief_or_a_result_unmasked(agent, operator):
    escalation = agent.escalate(brief=LEAKS, result={"status": "blocked", "blockers": [LEAKS], "completed": [LEAKS]})
    path = f"/escalations/{escalation['id']}"
    responses = [operator.pages.get(case_path(escalation)), operator.pages.get("/")]
    responses.append(operator.post(f"{path}/decision", {"action": "resolve", "result": LEAKS, "message": LEAKS}))
    responses += [
        operator.get(url) for url in (path, f"{path}/decision", f"{path}/attempts", "/escalations", "/events")
    ]
    responses += [operator.pages.get(url) for url in (case_path(escalation), f"{path}/brief.json")]
    assert all(response.status_code < 300 for response in responses)
    assert [secret for response in responses for secret in SECRETS if secret in response.text] == []
    own = agent.read(escalation)
    assert (own["brief"]["task"], own["attempts"][0]["result"]["blockers"], own["decision"]["result"]) == (
        LEAKS,
        [LEAKS],
        LEAKS,
    )


def test_a_secret_sent_back_masked_counts_as_unchanged(agent, operator):
    escalation = agent.post("/escalations", report_with(DELICATE_BRIEF)).json()
    edited = DELICATE_BRIEF.replace("Pay the invoices", "Pay half")
    body = f'{{"action":"resubmit","brief":{edited.replace(SECRET, "[REDACTED]")}}}'.encode()
    assert operator.post(f"/escalations/{escalation['id']}/decision", body).status_code == 201
    assert edited in agent.get(f"/escalations/{escalation['id']}/decision").text


def test_a_mask_that_stands_for_no_secret_is_refused(agent, operator):
    escalation = agent.escalate(brief={"task": "t", "api_key": SECRET})
    decision = {"action": "resubmit", "patch": {"responses": "[REDACTED]"}}
    assert pointers(operator.post(f"/escalations/{escalation['id']}/decision", decision)) == ["/patch/responses"]


def test_a_briefs_secret_is_masked_where_the_report_repeats_it_without_a_name(agent):
    echo = "Could not log in with Tr0ub4dor or hunter2"
    report = {"error": {"message": echo, "traceback": echo}, "operation": {"name": "login", "args": [echo]}}
    escalation = agent.escalate(
        brief={"task": "Log in", "password": "Tr0ub4dor", "database": "postgres://app:hunter2@db/app"},
        summary=echo, question=echo, labels={"l": echo}, odd=echo, transcript=[echo], attempts=[report], **report,
    )  # fmt: skip
    assert escalation["summary"] == "Could not log in with [REDACTED] or [REDACTED]"
    models = [model for model in apps.get_app_config("escalations").get_models() if model is not BriefRevision]
    stored = repr([list(model.objects.values_list()) for model in models])
    assert [secret for secret in ("Tr0ub4dor", "hunter2") if secret in stored] == []


def test_a_password_that_is_a_plain_word_is_not_blanked_out_of_the_error(agent):
    error = 'password authentication failed for user "postgres" in us-east-1'
    brief = {"task": "Log in", "password": "password", "credentials": {"user": "postgres", "region": "us-east-1"}}
    assert agent.read(agent.escalate(brief=brief, error=error))["attempts"][0]["error"]["message"] == error


@pytest.mark.parametrize("task_id", [f"sync:{SECRET}", "sync postgres://app:hunter2@db/app"])
def test_a_secret_in_a_task_id_is_masked_and_either_id_finds_the_task(agent, operator, task_id):
    escalation = agent.escalate(task_id=task_id)
    assert "`task_id` seems to hold a secret" in escalation["warnings"][0]
    responses = operator.pages.get(case_path(escalation)).text + operator.get("/events").text
    assert [secret for secret in SECRETS if secret in responses] == []
    for name in (task_id, escalation["task_id"]):
        assert [item["id"] for item in agent.listed(task_id=name)] == [escalation["id"]]
        assert agent.escalate(task_id=name)["id"] == escalation["id"]
    assert agent.escalate(task_id=task_id.replace("2@", "3@").replace(SECRET, f"{SECRET}x"))["id"] != escalation["id"]


@pytest.mark.parametrize("task_id", ["reset-password:user42", "auth-token:refresh-123", "eu/secret:rotation-2026"])
def test_a_task_id_that_only_mentions_secrets_is_not_masked(agent, task_id):
    assert agent.escalate(task_id=task_id)["task_id"] == task_id


def test_the_ids_in_a_brief_are_masked_and_still_tie_a_run_together(agent):
    agent.escalate(brief={"task": "Plan", "brief_id": SECRET, "run_id": SECRET})
    agent.escalate(brief={"task": "Build", "parent_brief_id": SECRET, "run_id": SECRET})
    parent, child = Task.objects.order_by("pk")
    assert (child.parent_brief_id, child.run_id) == (parent.brief_id, parent.run_id)
    assert SECRET not in repr(list(Task.objects.values_list()))


@pytest.mark.parametrize("part", [{"type": "string", "title": LEAKS, "description": LEAKS}, {"const": LEAKS}])
def test_only_its_own_agent_gets_a_result_schema_unmasked(agent, operator, part):
    schema = {"properties": {"token": part}}
    escalation = agent.escalate(kind="question", result_schema=schema)
    path = f"/escalations/{escalation['id']}"
    refused = operator.post(f"{path}/decision", {"action": "resolve", "result": {"token": 1}})
    assert pointers(refused) == ["/result/token"]
    responses = refused.text + operator.get(path).text + operator.pages.get(case_path(escalation)).text
    assert [secret for secret in SECRETS if secret in responses] == []
    assert agent.read(escalation)["result_schema"] == schema
