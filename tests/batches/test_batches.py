import pytest

from escalations.batches.actions import progress
from escalations.models import Decision, Event, Membership
from escalations.models.batches import Batch
from tests.support.callers import at_once
from tests.support.incidents import after_duty, ids, post_batch, start, storm

APPROVAL = {"kind": "approval", "brief": {"task": "Refund", "call": {"name": "refund", "args": {"usd": 20}}}}


def test_a_small_batch_finishes_in_the_request_with_a_decision_and_an_event_per_member(agent, operator):
    failures = storm(agent, 30)
    batch = start(operator, failures, message="The key is renewed.")

    assert (batch["state"], batch["decided"], batch["skipped"], batch["remaining"]) == ("done", ids(failures), [], [])
    decision = agent.poll(failures[-1])["decision"]
    assert decision["message"] == "The key is renewed."
    assert decision["decided_by"] == {"type": "operator", "name": "operator"}
    assert [event.data["via"] for event in Event.objects.filter(type="escalation.decided")] == ["batch"] * 30


def test_a_patch_amends_each_tasks_own_brief(agent, operator):
    briefs = [{"task": f"Sync {n}", "context": {"password": f"hunter-{n}", "region": "eu"}} for n in range(3)]
    failures = [agent.escalate(brief=brief | {"retry_count": 2}) for brief in briefs]
    start(operator, failures, patch={"context": {"region": "us"}})

    assert [agent.poll(failure)["decision"]["brief"] for failure in failures] == [
        brief | {"context": brief["context"] | {"region": "us"}, "retry_count": 0} for brief in briefs
    ]


def test_members_that_cannot_take_the_decision_are_skipped_and_listed(agent, operator):
    plain, decided, withdrawn = storm(agent, 3)
    operator.decide(decided, "abort", message="No.")
    agent.post(f"/escalations/{withdrawn['id']}/withdraw")
    skipped = {
        "decided": decided,
        "withdrawn": withdrawn,
        "approval": agent.escalate(**APPROVAL),
        "action_not_allowed": agent.escalate(allowed_actions=["resolve"]),
        "not_editable": agent.escalate(editable=False),
        "patch_unfit": agent.escalate(brief={"task": "Sync", "goal_anchor": "Keep the books right"}),
    }
    batch = start(operator, [plain, *skipped.values()], patch={"goal_anchor": None, "model": "small"})

    assert batch["decided"] == [plain["id"]]
    assert batch["skip_reasons"] == {escalation["id"]: reason for reason, escalation in skipped.items()}
    assert agent.poll(skipped["approval"])["state"] == "open"


@pytest.mark.parametrize("action", ["resolve", "resubmit", "abort"])
def test_an_approval_is_skipped_whatever_the_decision(agent, operator, action):
    approval = agent.escalate(**APPROVAL)
    batch = start(operator, [approval], action=action, message="Fine.")
    assert (batch["state"], batch["skipped"]) == ("done", [approval["id"]])


def test_a_result_goes_only_where_it_meets_the_schema(agent, operator):
    text, number = (agent.escalate(result_schema={"type": kind}) for kind in ("string", "number"))
    batch = start(operator, [text, number], action="resolve", result="007")
    assert (batch["decided"], batch["skip_reasons"]) == ([text["id"]], {number["id"]: "result_unfit"})
    assert agent.poll(text)["decision"]["result"] == "007"


def test_a_handoff_skips_the_tasks_of_the_agent_that_takes_over(agent, make_agent, operator):
    own, others = agent.escalate(), make_agent("billing-bot").escalate()
    batch = start(operator, [own, others], handoff={"agent": "billing-bot"})
    assert (batch["decided"], batch["skip_reasons"]) == ([own["id"]], {others["id"]: "handoff_unfit"})


def test_a_deadline_that_has_passed_wins(agent, operator, time_machine):
    late = agent.escalate(timeout_seconds=5)
    time_machine.move_to(late["deadline_at"])
    assert start(operator, [late])["skipped"] == [late["id"]]
    assert agent.poll(late)["decision"]["decided_by"]["type"] == "deadline"


def test_a_big_batch_is_left_to_the_duty(agent, operator, monkeypatch):
    monkeypatch.setattr(progress, "MAX_INLINE_SIZE", 10)
    failures = storm(agent, 30)
    batch = start(operator, failures)
    assert (batch["state"], batch["remaining"]) == ("releasing", ids(failures))

    operator.decide(failures[27], "abort", message="Not this one.")
    batch = after_duty(operator, batch)
    assert (batch["state"], len(batch["decided"]), batch["skipped"]) == ("done", 29, [failures[27]["id"]])


def test_a_batch_stops_when_its_author_may_no_longer_decide(agent, operator, admin, monkeypatch):
    monkeypatch.setattr(progress, "MAX_INLINE_SIZE", 0)
    batch = start(operator, storm(agent, 30))
    progress.step(Batch.objects.get())
    Membership.objects.filter(user=operator.record).update(role="auditor")

    batch = after_duty(admin, batch)
    assert (batch["state"], batch["stop_reason"], len(batch["remaining"])) == ("stopped", "role_lost", 5)


def test_an_id_given_twice_counts_once(agent, operator):
    failure = agent.escalate()
    assert start(operator, [failure, failure])["decided"] == [failure["id"]]


def test_a_repeated_key_makes_no_second_batch(agent, operator):
    failures = storm(agent, 8)
    first, again = (post_batch(operator, failures, canary=3, key="once") for _ in range(2))
    assert (again.status_code, again.json()) == (201, first.json())
    assert post_batch(operator, failures, canary=4, key="once").status_code == 422
    assert Decision.objects.count() == 3


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"escalation_ids": []}, "/escalation_ids"),
        ({"escalation_ids": "all"}, "/escalation_ids"),
        ({"escalation_ids": [{}]}, "/escalation_ids"),
        ({"decision": None}, "/decision"),
        ({"decision": {"action": "retry"}}, "/decision/action"),
        ({"decision": {"action": "abort"}}, "/decision/message"),
        ({"decision": {"action": "resolve"}}, "/decision/result"),
        ({"decision": {"action": "resubmit", "brief": {"task": "One for all"}}}, "/decision/brief"),
        ({"decision": {"action": "abort", "message": "No."}, "canary": 3}, "/canary"),
        ({"decision": {"action": "resubmit", "handoff": {"agent": "ledgr-bot\0"}}}, "/decision/handoff/agent"),
        ({"canary": -1}, "/canary"),
        ({"canary": 1.5}, "/canary"),
        ({"canary": "some"}, "/canary"),
        ({"canaries": 3}, "/canaries"),
    ],
)
def test_an_invalid_batch_names_the_field_and_decides_nothing(agent, operator, change, pointer):
    body = {"escalation_ids": [agent.escalate()["id"]], "decision": {"action": "resubmit"}}
    response = operator.post("/batches", body | change)
    assert (response.status_code, [error["pointer"] for error in response.json()["errors"]]) == (422, [pointer])
    assert not Decision.objects.exists()


def test_nan_in_a_patch_is_rejected_instead_of_removing_its_key(agent, operator):
    response = post_batch(operator, [agent.escalate()], patch={"limit": float("nan")})
    assert (response.status_code, response.json()["errors"][0]["pointer"]) == (422, "/decision/patch/limit")


def test_an_id_in_another_queue_is_rejected_like_an_unknown_id(agent, operator, make_agent, other_queue):
    own, foreign = agent.escalate(), make_agent("other-bot", other_queue).escalate()
    for known, status in (([own], 422), ([], 404)):
        hidden, unknown = (post_batch(operator, [*known, other]) for other in (foreign, {"id": "esc_\0"}))
        assert (hidden.status_code, hidden.json()) == (status, unknown.json())
    assert not Decision.objects.exists()


def test_only_an_operator_of_the_queue_starts_releases_or_stops_a_batch(agent, operator, auditor, outsider):
    failures = storm(agent, 5)
    path = f"/batches/{start(operator, failures, canary=1)['id']}"
    for caller, read, write in ((auditor, 200, 403), (agent, 403, 403), (outsider, 404, 404)):
        assert caller.get(path).status_code == read
        refused = (post_batch(caller, failures), caller.post(f"{path}/release"), caller.post(f"{path}/stop"))
        assert [response.status_code for response in refused] == [write] * 3


def test_a_batch_over_two_queues_is_visible_only_to_members_of_both(agent, operator, admin, make_agent, other_queue):
    membership = Membership.objects.create(user=operator.record, queue=other_queue, role="auditor")
    failures = [agent.escalate(), make_agent("other-bot", other_queue).escalate()]
    assert post_batch(operator, failures).status_code == 403

    membership.role = "operator"
    membership.save()
    batch = start(operator, failures)
    assert batch["decided"] == ids(failures)
    assert admin.get(f"/batches/{batch['id']}").status_code == 404


@pytest.mark.django_db(transaction=True)
def test_two_concurrent_batches_decide_each_escalation_once(agent, operator, admin):
    failures = storm(agent, 60)
    one, other = at_once(
        lambda: start(operator, failures), lambda: start(admin, failures[::-1], action="abort", message="No.")
    )
    assert sorted(one["decided"] + other["decided"]) == sorted(ids(failures))
    assert (one["skipped"], one["state"], other["state"]) == (other["decided"], "done", "done")
