from functools import partial

import pytest
from django.db import IntegrityError, transaction

from escalations.duties import DUTIES
from escalations.models import Attempt, Decision, Escalation, Event
from tests.support.callers import FAILURE, at_once

pytestmark = pytest.mark.django_db(transaction=True)


def deciding(operator, escalation, action, **options):
    return partial(
        operator.post, f"/escalations/{escalation['id']}/decision", {"action": action, "message": "m"}, **options
    )


def test_when_a_resolve_races_an_abort_the_loser_gets_a_conflict(agent, operator, admin):
    for _ in range(5):
        escalation = agent.escalate()
        answers = at_once(deciding(operator, escalation, "resolve"), deciding(admin, escalation, "abort"))
        won, lost = sorted(answers, key=lambda answer: answer.status_code)
        assert (won.status_code, lost.status_code, lost.json()["decision"]) == (201, 409, won.json())


def test_when_a_decision_races_a_withdrawal_one_wins(agent, operator):
    for _ in range(5):
        escalation = agent.escalate()
        withdrawing = partial(agent.post, f"/escalations/{escalation['id']}/withdraw")
        statuses = [answer.status_code for answer in at_once(deciding(operator, escalation, "abort"), withdrawing)]
        assert (statuses, agent.poll(escalation)["state"]) in [([201, 409], "decided"), ([409, 200], "withdrawn")]


def test_a_decision_that_races_the_deadline_leaves_one_decision(agent, operator):
    for milliseconds in range(5, 45, 5):
        escalation = agent.escalate(timeout_seconds=milliseconds / 1000)
        answer, *_ = at_once(
            deciding(operator, escalation, "resolve"), DUTIES["deadlines"].work, partial(agent.poll, escalation)
        )
        assert (answer.status_code, agent.poll(escalation)["decision"]["action"]) in [(201, "resolve"), (409, "abort")]
    assert Event.objects.filter(type="escalation.decided").count() == 8


def test_one_request_that_arrives_many_times_at_once_makes_one_escalation(agent):
    answers = at_once(*[partial(agent.post, "/escalations", FAILURE, key="k")] * 6)
    assert {(answer.status_code, answer.json()["id"]) for answer in answers} == {
        (201, Escalation.objects.get().public_id)
    }


def test_one_decision_that_arrives_twice_at_once_succeeds_twice(agent, operator):
    answers = at_once(*[deciding(operator, agent.escalate(), "abort", key="k")] * 2)
    assert [answer.status_code for answer in answers] == [201, 201]


def test_failures_of_one_new_task_that_arrive_together_make_one_escalation(agent):
    answers = at_once(*[partial(agent.post, "/escalations", FAILURE | {"task_id": "t"})] * 6)
    assert sorted(answer.status_code for answer in answers) == [200] * 5 + [201]
    assert sorted(Attempt.objects.values_list("number", flat=True)) == [1, 2, 3, 4, 5, 6]


def test_the_database_itself_refuses_a_second_decision(agent, operator):
    operator.decide(agent.escalate(), "abort", message="Stop")
    with pytest.raises(IntegrityError), transaction.atomic():
        Decision.objects.get().save(force_insert=True)
