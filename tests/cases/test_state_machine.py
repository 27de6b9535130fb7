"""Any order of reports, decisions, withdrawals, deadlines and batches, checked against a model."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from escalations import clock
from escalations.audit.actions import seal_events
from escalations.audit.queries import verification
from escalations.audit.queries.chain import Head
from escalations.duties import DUTIES
from tests.support.calls import FAILURE

ACTIONS = st.sampled_from(["resolve", "resubmit", "abort"])


@dataclass
class Expected:
    task: str
    kind: str
    deadline: datetime | None
    state: str = "open"
    decision: tuple | None = None  # (action, type of actor)

    def decide(self, action, by="operator"):
        self.state = "decided"
        self.decision = (action, by)


class Lifecycle(RuleBasedStateMachine):
    escalations = Bundle("escalations")

    def __init__(self, agent, operator, time_machine):
        super().__init__()
        self.agent = agent
        self.operator = operator
        self.time_machine = time_machine
        self.expected = {}
        self.keys = {}
        self.decisions = {}
        self.savepoint = transaction.savepoint()
        time_machine.move_to(datetime(2027, 1, 13, tzinfo=UTC), tick=False)

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @rule(
        target=escalations,
        task=st.sampled_from("abc"),
        kind=st.sampled_from(["failure", "question"]),
        timeout=st.sampled_from([None, 30, 90]),
        key=st.sampled_from([None, "key"]),
    )
    def report(self, task, kind, timeout, key):
        key = key and f"{task} {kind} {timeout}"
        report = FAILURE | {"task_id": task, "kind": kind, "question": "What now?", "timeout_seconds": timeout}
        response = self.agent.post("/escalations", report, key=key)
        status, id = answer = response.status_code, response.json()["id"]
        if key in self.keys:
            assert answer == self.keys[key]
        elif kind == "failure" and (joined := self.open_failure(task)):
            assert answer == (200, joined)
        else:
            assert (status, id in self.expected) == (201, False)
            self.expected[id] = Expected(task, kind, timeout and clock.now() + timedelta(seconds=timeout))
        if key:
            self.keys[key] = answer
        return id

    @rule(task=st.sampled_from("abc"))
    def succeed(self, task):
        assert self.agent.attempt(task, result={"status": "done"})["action"] == "complete"
        if id := self.open_failure(task):
            self.expected[id].state = "withdrawn"

    @rule(id=escalations, action=ACTIONS)
    def decide(self, id, action):
        response = self.operator.post(f"/escalations/{id}/decision", {"action": action, "message": "So be it"})
        if self.expected[id].state == "open":
            assert response.status_code == 201
            self.expected[id].decide(action)
        else:
            assert (response.status_code, response.json()["state"]) == (409, self.expected[id].state)

    @rule(id=escalations)
    def withdraw(self, id):
        response = self.agent.post(f"/escalations/{id}/withdraw")
        assert response.status_code == (409 if self.expected[id].state == "decided" else 200)
        if response.status_code == 200:
            self.expected[id].state = "withdrawn"

    @rule(ids=st.lists(escalations, min_size=1, max_size=4, unique=True), action=ACTIONS)
    def decide_in_a_batch(self, ids, action):
        body = {"escalation_ids": ids, "decision": {"action": action, "message": "All alike"}}
        batch = self.operator.post("/batches", body).json()
        were_open = {id for id in ids if self.expected[id].state == "open"}
        assert (set(batch["decided"]), set(batch["skipped"])) == (were_open, set(ids) - were_open)
        for id in were_open:
            self.expected[id].decide(action)

    @rule(seconds=st.sampled_from([29, 30, 61]), duty_runs=st.booleans())
    def let_time_pass(self, seconds, duty_runs):
        self.time_machine.shift(seconds)
        if duty_runs:
            DUTIES["deadlines"].run()
        for item in self.expected.values():
            if item.state == "open" and item.deadline and item.deadline <= clock.now():
                item.decide("abort", by="deadline")

    @rule()
    def read_the_audit_log(self):
        self.operator.listed()
        events = self.operator.get("/events", type="escalation.decided", limit=200).json()["items"]
        decided = [id for id, item in self.expected.items() if item.decision]
        assert sorted(event["escalation_id"] for event in events) == sorted(decided)
        seal_events()
        assert not list(verification.verify_in_steps(Head(), None))[-1].problem

    @invariant()
    def escalations_match_the_model_and_decisions_never_change(self):
        # Roll back: listing applies deadlines, and the next step must find them overdue.
        with transaction.atomic():
            listed = {item["id"]: item for item in self.operator.listed()}
            transaction.set_rollback(True)
        assert listed.keys() == self.expected.keys()
        for id, item in listed.items():
            decision = item["decision"] and (item["decision"]["action"], item["decision"]["decided_by"]["type"])
            assert (item["state"], decision) == (self.expected[id].state, self.expected[id].decision)
            if decision and decision[1] != "deadline":
                assert self.decisions.setdefault(id, item["decision"]) == item["decision"]

    def open_failure(self, task):
        wanted = (task, "failure", "open")
        return next((id for id, item in self.expected.items() if (item.task, item.kind, item.state) == wanted), None)


def test_every_escalation_ends_as_the_model_says(agent, operator, time_machine):
    seeded = settings(
        derandomize=True, max_examples=20, stateful_step_count=20, deadline=None, suppress_health_check=HealthCheck
    )
    run_state_machine_as_test(lambda: Lifecycle(agent, operator, time_machine), settings=seeded)
