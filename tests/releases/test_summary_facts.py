"""A case that 1.0.0 stored, with its summary as text only, reads the same as one that is reported now."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from escalations.models import Escalation
from tests.support.callers import case_path
from tests.support.desk import words

LONG = "Reconcile the ledger — every page of it " * 12
CALL = {"task": "Refund the order", "call": {"name": "refund", "args": {"why": "Broken? Yes"}}}
REPORTS = {
    "a failure": {},
    "several attempts": {"attempts": ["503 Service Unavailable", "Timed out"], "cost_usd": 0.4},
    "long halves": {"brief": {"task": LONG, "goal_anchor": "Close the books"}, "error": LONG},
    "salvage": {"error": None, "result": {"status": "partial", "completed": ["January"]}},
    "the agent's own summary": {"summary": "Look at this — now"},
    "a blank task": {"brief": {"task": " ", "goal": "Sync"}},
    "a blank approval": {"kind": "approval", "error": None, "brief": CALL | {"task": " ", "goal": "Refund"}},
    "a question": {"kind": "question", "error": None, "question": "Which ledger?"},
    "an approval": {"kind": "approval", "error": None, "brief": CALL, "question": "May I? It is broken"},
}


def shown(operator, escalation):
    parts = operator.page(case_path(escalation)).css(".case-title, .case-error, .case-advice, .case .facts")
    return [words(part) for part in [*parts, *operator.page("/").css(".case-row-text")]]


def upgrade():
    Escalation.objects.update(facts=None)
    import_module("escalations.migrations.0005_summary_facts")._fill(apps, SimpleNamespace(connection=connection))


@pytest.mark.parametrize("report", REPORTS.values(), ids=REPORTS)
def test_an_upgraded_case_reads_the_same_as_a_new_one(agent, operator, report):
    escalation = agent.escalate(**report)
    new = shown(operator, escalation)
    upgrade()
    assert shown(operator, escalation) == new


def test_an_upgraded_case_has_its_task_as_the_title_and_names_its_reason_once(agent, operator):
    blocked = {"status": "blocked", "blockers": ["No access"]}
    escalation = agent.attempt("ledger", {"task": "Sync the ledger"}, result=blocked)["escalation"]
    new = shown(operator, escalation)
    upgrade()
    assert shown(operator, escalation) == new
    assert new[0] == "Sync the ledger"
    assert "No access" in new
