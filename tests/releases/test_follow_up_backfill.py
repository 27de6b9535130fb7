"""An open case that a newer brief joined under 1.0.0 shows that brief after the upgrade."""

from importlib import import_module

import pytest
from django.apps import apps

from escalations.models import FollowUp
from tests.support.decision_forms import open_form
from tests.support.triggers import without_triggers


@pytest.mark.parametrize(
    ("later", "task", "count"),
    [({"task": "Sync the mirror"}, "Sync the mirror", 1), ({"task": "Sync", "retry_count": 1}, "Sync", 0)],
)
def test_an_upgraded_case_is_amended_from_its_latest_brief(agent, operator, later, task, count):
    escalation = agent.escalate(task_id="t", brief={"task": "Sync"})
    agent.escalate(task_id="t", brief=later)
    with without_triggers():
        FollowUp.objects.all().delete()
    import_module("escalations.migrations.0007_keep_follow_ups")._add_follow_ups(apps, None)
    assert (open_form(operator, escalation, "resubmit")["task"].strip(), FollowUp.objects.count()) == (task, count)
