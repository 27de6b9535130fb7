"""Exports, the API and search include what a later report asked."""

import json

import pytest

from escalations.audit import export
from escalations.models import Escalation
from tests.audit.test_export import KEY, download, rows
from tests.retention.test_retention import erase
from tests.search.test_search import found
from tests.support.decision_forms import decided, send
from tests.support.incidents import text

FIRST = {"task": "Pay 100"}
LATER = {"task": "Pay 900", "password": "correcthorse"}
MASKED = {"question": "Is the zebra ok?", "brief": {"task": "Pay 900", "password": "[REDACTED]"}}


@pytest.fixture
def case(agent):
    case = agent.escalate(task_id="t", brief=FIRST, question="May I?")
    agent.escalate(task_id="t", brief=LATER, question="Is the zebra ok?")
    return case


@pytest.fixture
def answered(agent, operator, case):
    send(operator, case, "resolve", result="yes")
    decided(agent, case)
    return case


def test_json_lines_add_the_follow_up_that_the_decision_answered(answered, operator):
    record = json.loads(download(operator, "jsonl"))
    assert (record["question"], record["brief"], record["follow_up"]) == ("May I?", FIRST, MASKED)


def test_csv_adds_the_follow_up_after_the_released_columns(answered, operator):
    (row,) = rows(download(operator, "csv"))
    added = ["follow_up_question", "follow_up_brief", "call_edited", "approved_by", "approvals_required"]
    assert list(row)[-6:] == ["handoff", *added]
    assert {"question": row["follow_up_question"], "brief": json.loads(row["follow_up_brief"])} == MASKED
    assert (row["question"], json.loads(row["brief"])) == ("May I?", FIRST)


def test_exporting_a_follow_up_takes_no_query_of_its_own(answered, django_assert_num_queries):
    with django_assert_num_queries(3):
        list(export.lines(Escalation.objects.all(), "jsonl"))


def test_reading_a_case_gives_its_follow_up_unmasked_only_to_its_agent(answered, agent, auditor):
    read = auditor.read(answered)
    assert (read["question"], read["brief"], read["follow_up"]) == ("May I?", FIRST, MASKED)
    assert agent.read(answered)["follow_up"]["brief"] == LATER


def test_there_is_no_follow_up_while_open_or_if_the_decision_answered_the_first_report(case, operator):
    assert operator.read(case)["follow_up"] is None
    assert json.loads(download(operator, "jsonl"))["follow_up"] is None
    operator.decide(case)
    assert operator.read(case)["follow_up"] is None
    (row,) = rows(download(operator, "csv"))
    assert (row["follow_up_question"], row["follow_up_brief"]) == ("", "")


def test_every_later_question_and_the_latest_brief_are_searchable_but_not_their_secrets(case, agent, operator):
    agent.escalate(task_id="other")
    assert found(operator, "zebra 900") == ["t"]
    agent.escalate(task_id="t", brief=LATER | {"task": "Pay the heron"}, question=f"And the okapi, with {KEY}?")
    assert found(operator, "zebra okapi heron") == ["t"]
    assert found(operator, "correcthorse") == found(operator, KEY) == []
    assert "Later question" in text(operator.page("/history/", q="zebra"))


def test_an_erasure_removes_the_follow_up_from_search_exports_and_the_api(answered, admin):
    assert found(admin, "zebra") == ["t"]
    erase(admin, "t")
    assert found(admin, "zebra") == found(admin, '"pay 900"') == []
    for shown in (download(admin, "jsonl"), download(admin, "csv"), json.dumps(admin.read(answered))):
        assert ("zebra" in shown, "Pay 900" in shown) == (False, False)
