from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.documents import pointers


def ids(items):
    return [item["id"] for item in items]


def test_rows_that_share_a_time_each_show_once_while_more_arrive(agent, time_machine):
    time_machine.move_to(datetime(2026, 3, 1, tzinfo=UTC), tick=False)
    filed = [agent.escalate() for _ in range(150)]
    seen, cursor = [], ""
    while cursor is not None:
        page = agent.get("/escalations", limit=40, cursor=cursor).json()
        seen, cursor = seen + page["items"], page["next_cursor"]
        agent.escalate()
    assert ids(seen) == ids(filed)[::-1]


def test_the_list_stays_small_after_a_huge_report(agent, operator):
    huge = "word " * 200_000
    escalation = agent.escalate(brief=huge, error=huge, summary=huge, question=huge, transcript=[huge])
    operator.decide(escalation, "resolve", result=huge)
    assert len(agent.get("/escalations").content) < 3_000


def test_the_list_takes_as_many_queries_for_many_rows_as_for_one(agent, operator, django_assert_num_queries):
    for _ in range(10):
        operator.decide(agent.escalate())
    with django_assert_num_queries(5):
        assert len(agent.listed()) == 10


def test_each_filter_narrows_the_list(agent, make_agent, operator, time_machine):
    time_machine.move_to(datetime(2026, 3, 1, 23, tzinfo=UTC), tick=False)
    aborted = agent.escalate(task_id="one", summary="The crane is stuck")
    operator.decide(aborted, "abort", message="Stop")
    time_machine.shift(7200)
    question = make_agent("other").escalate(kind="question")
    for_aborted = [
        {"state": "DECIDED"}, {"task_id": "one"}, {"agent": "ledger-bot"}, {"action": "abort"}, {"q": "crane"},
        {"decided_by": "operator"}, {"until": "2026-03-01"}, {"until": "2026-03-02T01:00:00 01:00"},
    ]  # fmt: skip
    for_question = [{"state": "open"}, {"kind": "question"}, {"since": "2026-03-02"}, {"since": "2026-03-02T00:30:00Z"}]
    assert [ids(operator.listed(**each)) for each in for_aborted] == [[aborted["id"]]] * len(for_aborted)
    assert [ids(operator.listed(**each)) for each in for_question] == [[question["id"]]] * len(for_question)


@pytest.mark.parametrize("name", ["q", "task_id", "agent", "decided_by", "incident"])
def test_nul_in_a_filter_finds_nothing(agent, name):
    agent.escalate()
    assert agent.listed(**{name: "zzz\x00qqq"}) == []


@pytest.mark.parametrize(
    ("name", "value"), [("limit", "0"), ("limit", "many"), ("cursor", "é!"), ("state", "closed"), ("since", "March")]
)
def test_a_bad_parameter_is_named(agent, name, value):
    assert pointers(agent.get("/escalations", **{name: value})) == [f"/{name}"]


def plans_of(queries):
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_seqscan = off")  # It would rightly scan tables this small.
        explain = "EXPLAIN QUERY PLAN" if connection.vendor == "sqlite" else "EXPLAIN"
        return [step for each in queries for *_, step in cursor.execute(f"{explain} {each['sql']}").fetchall()]


@pytest.mark.parametrize("filters", [{}, {"task_id": "one"}, {"task_id": "new"}, {"task_id": "one", "state": "open"}])
def test_an_agents_list_scans_no_table_and_its_lookup_of_a_task_reads_no_history(agent, filters):
    agent.escalate(task_id="one")
    with CaptureQueriesContext(connection) as queries:
        agent.listed(**filters)
    steps = plans_of(each for each in queries if each["sql"])  # A prepared statement is logged without its text.
    assert steps
    assert [step for step in steps if step.startswith("SCAN") or "Seq Scan" in step] == []
    if connection.vendor == "sqlite":  # Among indexes, PostgreSQL chooses by the size of the tables.
        assert any("escalation_by_agent" in step for step in steps) == (not filters)
