"""Each statement is a round trip, and they limit the reports a second. BEGIN and COMMIT aren't counted here."""

import re

import pytest
from django.db import connection

from escalations.models import Task
from escalations.oncall.duties import run_paging
from tests.support.callers import FAILURE

# PostgreSQL inserts the search index's mark in the same statement as the event.
MARK = ["INSERT staledocument"] if connection.vendor == "sqlite" else []
OPENING = ["INSERT task", "INSERT briefrevision", "INSERT escalation", "INSERT attempt", *MARK, "INSERT event"]


@pytest.fixture
def statements(transactional_db, agent):
    agent.listed()  # A token's first use in a minute is recorded.

    def post(path, body, **options):
        ran = []

        def record(execute, sql, *arguments):
            main = re.sub(r"^WITH mark AS \(.*? id\) ", "", sql)
            ran.append(" ".join([main.split()[0], *re.findall(r"escalations_(\w+)", main)[:1]]))
            return execute(sql, *arguments)

        with connection.execute_wrapper(record):
            assert agent.post(path, body, **options).status_code == 201
        return [statement for statement in ran if statement != "BEGIN"]

    return post


@pytest.mark.parametrize("path", ["/escalations", "/attempts"])
def test_a_report_that_opens_an_escalation_reads_only_its_token_and_writes_each_row_once(statements, path):
    assert statements(path, FAILURE | {"task_id": "one", "cost_usd": 0.25}) == ["SELECT token", *OPENING]
    assert Task.objects.values_list("state", "attempt_count", "round_cost_usd").get() == ("escalated", 1, 0.25)


def test_a_first_attempt_that_is_retried_writes_each_row_once(statements):
    ran = statements("/attempts", FAILURE | {"task_id": "one", "error": "503 Service Unavailable"})
    assert ran == ["SELECT token", "INSERT task", "INSERT briefrevision", "INSERT attempt", "INSERT event"]
    assert Task.objects.values_list("state", "attempt_count").get() == ("running", 1)


def test_an_idempotency_key_adds_two_statements(statements):
    ran = statements("/escalations", FAILURE, key="one")
    assert ran == ["SELECT token", "INSERT idempotencyrecord", *OPENING, "UPDATE idempotencyrecord"]


def test_an_idle_paging_pass_runs_two_queries(db, django_assert_num_queries):
    with django_assert_num_queries(2):
        run_paging()
