"""Database triggers reject changes to the audit record."""

import pytest
from django.db import IntegrityError, connection, transaction

from escalations.audit.actions import seal_events

REJECTED = [
    *(f"DELETE FROM escalations_{table}" for table in ("event", "seal", "decision", "escalation", "attempt")),
    "DELETE FROM escalations_briefrevision",
    "UPDATE escalations_event SET actor_name = 'someone else'",
    "UPDATE escalations_seal SET digest = ''",
    "UPDATE escalations_decision SET action = 'resolve'",
    "UPDATE escalations_decision SET message = 'Go on'",
    "UPDATE escalations_decision SET decided_by_id = NULL",
    "UPDATE escalations_escalation SET kind = 'approval'",
    "UPDATE escalations_escalation SET question = 'Another?'",
    "UPDATE escalations_escalation SET brief_id = brief_id + 1",
    "UPDATE escalations_escalation SET state = 'open', closed_at = NULL",
    "UPDATE escalations_escalation SET state = 'withdrawn'",
    "UPDATE escalations_attempt SET error = '{}'",
    "UPDATE escalations_attempt SET cost_usd = 1",
    "UPDATE escalations_briefrevision SET content = '{}'",
]
ONLY_BY_AN_ERASURE = [
    "UPDATE escalations_decision SET message = '[erased]'",
    "UPDATE escalations_escalation SET question = '[erased]'",
    "UPDATE escalations_attempt SET error = NULL",
    """UPDATE escalations_briefrevision SET content = '{"task":"[erased]"}'""",
]
BY_DATABASE = {
    "sqlite": [f"REPLACE INTO escalations_{t} SELECT * FROM escalations_{t}" for t in ("event", "seal", "decision")],
    "postgresql": [f"TRUNCATE escalations_{table} CASCADE" for table in ("event", "seal", "decision", "attempt")],
}


def assert_rejected(statements):
    connection.check_constraints()
    for statement in statements:
        rejected = pytest.raises(IntegrityError, match=r"never changes|append-only")
        with rejected, transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement)


@pytest.fixture
def decided(agent, operator):
    operator.decide(agent.escalate(question="Go on?"), "abort", message="Stop")
    seal_events()


def test_no_statement_changes_the_record(decided):
    assert_rejected([*REJECTED, *ONLY_BY_AN_ERASURE, *BY_DATABASE[connection.vendor]])


def test_an_erased_tasks_content_cannot_be_replaced(decided, agent, admin):
    task = agent.record.tasks.get()
    assert admin.pages.post(f"/tasks/{task.pk}/erase/", {"understood": "on"}).status_code == 302
    assert_rejected(REJECTED)
