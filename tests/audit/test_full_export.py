"""The export with attempts and transcripts."""

import json
import tracemalloc

import pytest
from django.core.management import CommandError

from escalations.audit import export
from escalations.models import Escalation, Task
from tests.support.callers import case_path
from tests.support.decision_forms import decided, open_form
from tests.support.growing import noise

KEY = "sk-ant-api03-" + "Qx7Lm2" * 12
ATTACHED = ("attachments", "attachments_omitted", "links", "links_omitted", "trace_id", "trace_url")


@pytest.fixture
def exported(command):
    return lambda *arguments: [json.loads(line) for line in command("export", "--full", *arguments)[1].splitlines()]


def seen(record):
    return [attempt["number"] for attempt in record["attempts"]], record["transcript"]


def test_the_history_page_and_the_command_add_the_same_fields_to_the_usual_record(agent, operator, command, exported):
    transcript = [{"z": "\0 \u2028 \ud800", "a": noise(1, 30_000)}]
    escalation = agent.escalate(task_id="one", transcript=transcript, result={"text": "\u2029"})
    operator.decide(escalation)
    agent.escalate(task_id="two")
    button = operator.page("/history/", state="decided").css_first("#export [formaction]").attributes
    response = operator.pages.post(button["formaction"], {button["name"]: button["value"]})
    (by_page,) = map(json.loads, b"".join(response.streaming_content).decode().splitlines())
    (by_command,) = exported("--state", "decided")
    usual = json.loads(command("export", "--format", "jsonl", "--state", "decided")[1])
    assert by_page | {"url": usual["url"]} == by_command
    assert "transcript" not in usual
    case = operator.read(escalation)
    assert by_command == usual | {name: case[name] for name in ("attempts", *ATTACHED)} | {"transcript": transcript}


def test_a_decided_case_holds_nothing_that_came_after_the_decision(agent, operator, exported):
    agent.attempt("one", error="503 Service Unavailable", transcript="First")
    operator.decide(agent.escalate(task_id="one", transcript="Second"))
    agent.attempt("one", error="503 Service Unavailable", transcript="Third")
    agent.escalate(task_id="one", transcript="Fourth")
    assert [seen(record) for record in exported()] == [([1, 2, 3, 4], "Fourth"), ([1, 2], "Second")]


def test_an_attempt_that_the_operator_did_not_see_is_left_out(agent, operator, exported):
    escalation = agent.escalate(task_id="one", transcript="Seen")
    values = open_form(operator, escalation, "resubmit")
    agent.escalate(task_id="one", transcript="Unseen")
    operator.pages.post(f"{case_path(escalation)}decide/", values)
    assert decided(agent, escalation)
    assert [seen(record) for record in exported()] == [([1], "Seen")]


def test_attachments_links_and_the_trace_are_those_that_the_operator_saw(agent, operator):
    def report(digit):
        files = [{"name": f"{digit}.log", "text": digit}]
        return agent.escalate(
            task_id="one", attachments=files, links=[f"https://ci.example/{digit}"], trace_id=digit * 32
        )

    escalation = report("1")
    shown = operator.read(escalation)
    values = open_form(operator, escalation, "resubmit")
    report("2")
    operator.pages.post(f"{case_path(escalation)}decide/", values)
    assert decided(agent, escalation)
    record = json.loads(b"".join(operator.pages.post("/history/export/?full=1", {"format": "jsonl"}).streaming_content))
    assert [record[name] for name in ATTACHED] == [shown[name] for name in ATTACHED]
    (attachment,) = record["attachments"]
    assert operator.get(attachment["url"].partition("/api/v1")[2]).getvalue() == b"1"


def test_a_withdrawn_case_ends_where_it_was_withdrawn(agent, exported):
    escalation = agent.escalate(task_id="one", transcript="Before")
    agent.post(f"/escalations/{escalation['id']}/withdraw")
    agent.attempt("one", error="503 Service Unavailable", transcript="After")
    assert [seen(record) for record in exported()] == [([1], "Before")]


def test_a_bare_question_has_no_attempts_and_no_transcript(agent, exported):
    agent.escalate(kind="question", question="Which ledger?", error=None)
    assert [seen(record) for record in exported()] == [([], None)]


def test_secrets_stay_masked_and_erased_content_stays_out(agent, admin, exported):
    admin.decide(agent.escalate(task_id="one", error=f"heron {KEY}", result={"key": KEY}, transcript=f"heron {KEY}"))
    text = json.dumps(exported())
    assert ("Qx7" in text, "heron" in text) == (False, True)
    admin.pages.post(f"/tasks/{Task.objects.get().pk}/erase/", {"understood": "on"})
    assert "heron" not in json.dumps(exported())


def test_a_member_of_another_queue_exports_none_of_it(agent, outsider):
    agent.escalate(transcript="Hi")
    assert b"".join(outsider.pages.post("/history/export/?full=1", {"format": "jsonl"}).streaming_content) == b""


def test_the_event_says_that_the_export_was_full(auditor, exported):
    exported()
    (event,) = auditor.get("/events", type="queue.exported").json()["items"]
    assert event["data"] == {"format": "jsonl", "filters": {}, "full": True}


def test_csv_is_refused_with_the_reason(auditor, command):
    response = auditor.pages.post("/history/export/?full=1", {"format": "csv"})
    assert (response.status_code, "Use the format jsonl" in response.text) == (422, True)
    with pytest.raises(CommandError, match="don't fit in CSV"):
        command("export", "--full", "--format", "csv")
    assert auditor.get("/events", type="queue.exported").json()["items"] == []


def test_memory_does_not_grow_with_one_case(agent, monkeypatch):
    monkeypatch.setattr(export, "_ATTEMPTS_A_QUERY", 2)
    agent.escalate(error=None, attempts=[{"result": {"rows": "x" * 100_000}}] * 31)
    tracemalloc.start()
    size = sum(len(piece) for line in export.full_lines(Escalation.objects.all()) for piece in line)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size / 2
    assert size // 100_000 == 31
