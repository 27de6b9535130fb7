from datetime import timedelta

import pytest
from django.apps import apps

from escalations import clock
from escalations.audit.actions import seal_events
from escalations.duties import DUTIES
from escalations.models import Escalation, Task, Transcript
from escalations.models.advisor import Suggestion
from escalations.rules.actions import RuleOptions, create_rule
from tests.support.attachments import TRACE_ID
from tests.support.callers import case_path
from tests.support.decision_forms import decided, send
from tests.support.desk import act

WORD = "zanzibar"
TRANSCRIPT = [{"role": "user", "content": f"Pay {WORD}"}]
REPORT = {
    "task_id": "one",
    "brief": {"task": f"Pay {WORD}"},
    "error": {"message": f"422 invalid payee {WORD}", "traceback": f"in {WORD}"},
    "operation": {"name": f"pay_{WORD}", "args": [WORD]},
    "result": {"status": "partial", "completed": [WORD], "findings": [WORD]},
    "transcript": TRANSCRIPT,
    "attachments": [{"name": WORD, "text": WORD}],
    "links": [{"title": WORD, "url": f"https://bank.example/{WORD}"}],
    "trace_id": TRACE_ID,
    "labels": {"payee": WORD},
    WORD: WORD,
}


def tables_containing(word):
    DUTIES["search-index"].run()
    return {model.__name__ for model in apps.get_models() if word in repr(list(model.objects.values())).lower()}


def erase(admin, name="one", **form):
    return admin.pages.post(f"/tasks/{Task.objects.get(name=name).pk}/erase/", {"understood": "on", **form})


@pytest.fixture
def cases(agent, operator, make_agent):
    """A task with the word in every place that content can reach."""
    make_agent("other")
    assert agent.post("/attempts", REPORT, key="first").status_code == 201
    failure = agent.escalate(**REPORT, summary=WORD)
    Suggestion.objects.create(escalation=Escalation.objects.get(), summary=WORD)
    operator.pages.post(case_path(failure) + "comment/", {"text": WORD})
    operator.decide(failure, message=WORD, note=WORD, patch={"to": WORD}, handoff={"agent": "other", "payload": WORD})
    schema, fallback = {"description": WORD}, {"action": "resolve", "result": WORD}
    question = agent.escalate(
        **REPORT, kind="question", question=WORD, result_schema=schema, timeout_seconds=99, on_timeout=fallback
    )
    operator.decide(question, "resolve", result=WORD)
    call = {"task": f"Pay {WORD}", "call": {"name": "pay", "args": {"to": WORD}}}
    approval = agent.escalate(task_id="one", kind="approval", brief=call)
    operator.decide(approval)
    return [failure, question, approval]


def test_an_erasure_leaves_no_copy_in_any_table(cases, admin):
    assert tables_containing(WORD) >= {
        "Task",
        "Attachment",
        "Attempt",
        "Blob",
        "Link",
        "Comment",
        "IdempotencyRecord",
        "SearchDocument",
        "Suggestion",
    }
    assert erase(admin).status_code == 302
    assert tables_containing(WORD) == tables_containing(TRACE_ID) == set()
    assert admin.listed(q=WORD) == []
    assert len(admin.listed(q="one")) == 3


def test_an_erasure_covers_follow_ups_and_undone_drafts(agent, operator, admin, verify):
    case = agent.escalate(task_id="one")
    agent.escalate(task_id="one", brief=f"Pay {WORD}", question=f"Is it {WORD}?")
    send(admin, case, "abort", message=WORD)
    act(admin, case, "decide/undo")
    send(operator, case, "resubmit")
    decided(agent, case)
    assert tables_containing(WORD) >= {"FollowUp", "Hold"}
    with clock.set_to(clock.now() + timedelta(minutes=1)):
        erase(admin)
    assert tables_containing(WORD) == set()
    seal_events()
    assert verify()[0] == 0


def test_an_erasure_is_an_event_and_the_chain_still_verifies(cases, admin, verify):
    seal_events()
    erase(admin, reference="PRIV-12")
    (event,) = admin.get("/events", type="task.erased").json()["items"]
    assert (event["actor"]["name"], event["task_id"], event["data"]) == ("admin", "one", {"reference": "PRIV-12"})
    assert verify()[0] == 0
    seal_events()
    assert verify()[0] == 0


def test_pages_and_the_api_still_work_on_an_erased_task(cases, agent, admin, command):
    erase(admin)
    for case in cases:
        assert admin.read(case)["decision"]["decided_by"]["name"] == "operator"
        assert agent.poll(case)["decision"]["message"] == "[erased]"
        for path in (case_path(case), case_path(case) + "as-decided/"):
            assert "admin erased this task’s content" in admin.page(path).text()
    task = f"/tasks/{Task.objects.get().pk}/"
    for path in (task, task + "attempts/", task + "attempts/1/", "/tasks/", "/history/", "/insights/", "/events/", "/"):
        assert admin.page(path).css_first("main")
    assert agent.post("/attempts", REPORT, key="first").json()["attempt"] == 1
    assert command("export")[1].count("\n") == 4


def test_an_erased_task_can_continue_and_be_erased_again(cases, agent, admin, verify):
    erase(admin)
    again = agent.escalate(**REPORT)
    assert admin.read(again)["brief"] == REPORT["brief"]
    admin.decide(again)
    assert "erased this task" not in admin.page(case_path(again)).text()
    assert verify()[0] == 0
    erase(admin)
    assert (tables_containing(WORD), verify()[0]) == (set(), 0)


def test_an_erasure_touches_no_other_task(cases, agent, admin):
    other = agent.escalate(**REPORT | {"task_id": "two"})
    erase(admin)
    assert [item["id"] for item in admin.listed(q=WORD)] == [other["id"]]
    assert admin.read(other)["attempts"][0]["error"] == REPORT["error"]


def test_only_an_admin_erases_and_only_once_nothing_is_open(agent, admin, operator, outsider):
    escalation = agent.escalate(**REPORT)
    assert (erase(operator).status_code, erase(outsider).status_code) == (403, 404)
    refused = erase(admin)
    assert (refused.status_code, "has an open escalation" in refused.text) == (422, True)
    operator.decide(escalation)
    assert erase(admin, understood="").status_code == 422
    assert admin.read(escalation)["brief"] == REPORT["brief"]


def test_the_settings_page_finds_a_task_to_erase(agent, admin, operator):
    agent.attempt("one")
    link = admin.page("/settings/default/retention/", task_id=" one ").css("#tasks a")[-1]
    assert admin.page(link.attributes["href"]).css_first("button.danger")
    assert operator.pages.get("/settings/default/retention/").status_code == 403


def keep_for(admin, days):
    return admin.pages.post("/settings/default/retention/", {"days": days}).status_code


def sweep(days_later):
    with clock.set_to(clock.now() + timedelta(days=days_later)):
        DUTIES["retention"].run()


def test_retention_is_off_until_an_admin_sets_it(cases, admin):
    sweep(5000)
    assert [keep_for(admin, days) for days in (0, "x", 10**9, 30, "")] == [422, 422, 422, 302, 302]
    sweep(5000)
    assert Transcript.objects.count() == 3
    changes = admin.get("/events", type="queue.retention_changed").json()["items"]
    assert [item["data"] for item in changes] == [{"from": 30, "to": None}, {"from": None, "to": 30}]


def test_retention_drops_bulky_content_and_keeps_decisions(cases, admin, verify):
    keep_for(admin, 30)
    sweep(29)
    assert Transcript.objects.count() == 3
    sweep(31)
    sweep(32)
    case = admin.read(cases[0])
    assert not Transcript.objects.exists()
    assert {(item["error"], item["result"], item["operation"]) for item in case["attempts"]} == {(None, None, None)}
    assert (case["brief"], case["decision"]["message"]) == (REPORT["brief"], WORD)
    assert admin.listed(q=f'"in {WORD}"') == []
    assert "retention has dropped" in admin.page(case_path(case)).text()
    assert [item["data"]["tasks"] for item in admin.get("/events", type="queue.retention_applied").json()["items"]] == [
        1
    ]
    assert verify()[0] == 0


def test_retention_drops_a_result_from_a_saved_response_after_the_task_went_on(agent, admin):
    report = {"task_id": "one", "brief": {"task": "Pay"}, "result": {"status": "partial", "completed": [WORD]}}
    assert agent.post("/attempts", report, key="first").json()["salvaged_result"] == {"completed": [WORD]}
    with clock.set_to(clock.now() + timedelta(days=10)):
        assert (
            agent.post("/attempts", {"task_id": "one", "brief": {"task": "Pay"}, "confidence": 0.9}).status_code == 201
        )
    keep_for(admin, 30)
    sweep(31)
    assert tables_containing(WORD) == {"IdempotencyRecord"}
    sweep(41)
    assert tables_containing(WORD) == set()


def test_retention_skips_an_open_case_until_it_closes_and_never_touches_other_queues(
    agent, admin, make_agent, other_queue
):
    make_agent("elsewhere", other_queue).attempt(transcript=TRANSCRIPT)
    escalation = agent.escalate(**REPORT)
    keep_for(admin, 30)
    sweep(31)
    assert Transcript.objects.count() == 2
    admin.decide(escalation)
    sweep(31)
    assert Transcript.objects.get().task.queue == other_queue


def test_a_batch_is_deleted_when_the_last_of_its_tasks_is_erased(agent, admin):
    ids = [agent.escalate(task_id=name)["id"] for name in ("one", "two")]
    batch = admin.post("/batches", {"escalation_ids": ids, "decision": {"action": "abort", "message": WORD}}).json()
    assert len(batch["decided"]) == 2
    erase(admin, "one")
    assert admin.get(f"/batches/{batch['id']}").json()["decided"] == batch["decided"]
    erase(admin, "two")
    assert tables_containing(WORD) == set()


def test_a_skipped_task_does_not_prevent_deleting_the_batch(agent, admin):
    ids = [agent.escalate(task_id="one")["id"], agent.escalate(task_id="two", allowed_actions=["abort"])["id"]]
    batch = admin.post("/batches", {"escalation_ids": ids, "decision": {"action": "resolve", "message": WORD}}).json()
    assert batch["skipped"] == ids[1:]
    erase(admin, "one")
    assert tables_containing(WORD) == set()


def test_erasure_deletes_a_rule_made_from_the_task_after_a_warning(agent, admin, verify):
    error = f"401 Unauthorized: {WORD} was revoked"
    admin.decide(agent.attempt("one", error=error)["escalation"], message=WORD)
    rule = create_rule(Escalation.objects.get(), admin.record, RuleOptions())
    by_rule = agent.attempt("two", error=error)["escalation"]
    assert "ends and removes that rule" in admin.page(f"/tasks/{rule.source.task_id}/erase/").text()
    erase(admin, "one")
    assert [item["data"] for item in admin.get("/events", type="rule.ended").json()["items"]] == [{"rule": rule.pk}]
    assert rule.name in admin.page(case_path(by_rule)).text()
    erase(admin, "two")
    assert (tables_containing(WORD), verify()[0]) == (set(), 0)
