import csv
import io
import json
import tracemalloc

import pytest
from django.core.management import CommandError

from escalations.audit import export
from escalations.models import Escalation, Event

KEY = "sk-ant-api03-" + "Qx7Lm2" * 12


def download(member, format, query=""):
    response = member.pages.post(f"/history/export/?{query}", {"format": format})
    assert response.streaming
    return b"".join(response.streaming_content).decode("utf-8-sig")


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_json_lines_hold_the_case_and_its_decision_exactly(agent, operator, command):
    brief = {"task": "請求 \0 \u2028 \ud800", "z": 2**63, "a": "007"}
    escalation = agent.escalate(task_id="one", brief=brief)
    operator.decide(escalation, "resolve", result=[1, None], note="Checked")
    (record,) = map(json.loads, command("export", "--format", "jsonl")[1].splitlines())
    assert (record["id"], record["task_id"], list(record["brief"].items())) == (
        escalation["id"],
        "one",
        [*brief.items()],
    )
    assert (record["decision"]["result"], record["decision"]["note"]) == ([1, None], "Checked")
    assert record["decision"]["decided_by"] == {"type": "operator", "id": str(operator.record.pk), "name": "operator"}


def test_csv_has_both_the_reported_and_the_decided_brief(agent, operator):
    operator.decide(agent.escalate(summary='Two\nlines, "quoted"'), patch={"task": "Another"})
    (row,) = rows(download(operator, "csv"))
    assert (row["brief"], row["decided_brief"]) == ('{"task":"Sync the ledger"}', '{"task":"Another"}')
    assert (row["summary"], row["action"], row["decided_by"]) == ('Two\nlines, "quoted"', "resubmit", "operator")


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", "  =1", "＝1"])
def test_a_cell_stays_text_in_a_spreadsheet(agent, operator, text):
    operator.decide(agent.escalate(task_id="=A1", summary=text), "abort", message=text)
    (row,) = rows(download(operator, "csv"))
    assert [row[column][0] for column in ("task_id", "summary", "message")] == ["'"] * 3


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_secrets_stay_masked(agent, operator, make_agent, command, format):
    make_agent("other")
    brief = {"task": f"Use {KEY}", "password": "correcthorse"}
    operator.decide(agent.escalate(brief=brief), message=KEY, handoff={"agent": "other", "payload": KEY})
    operator.decide(agent.escalate(error=KEY), "resolve", result={"key": KEY})
    for text in (download(operator, format), command("export", "--format", format)[1]):
        assert ("Qx7" in text, "correcthorse" in text, "[REDACTED]" in text) == (False, False, True)


def test_an_export_holds_the_search_and_only_what_the_member_may_see(agent, auditor, outsider, command):
    for task_id in ("heron-1", "stork", "heron-2"):
        agent.escalate(task_id=task_id)
    address = auditor.page("/history/", q="heron").css_first("#export").attributes["action"]
    assert [row["task_id"] for row in rows(download(auditor, "csv", address.partition("?")[2]))] == [
        "heron-2",
        "heron-1",
    ]
    assert len(rows(command("export", "-q", "heron", "--state", "open", "--task-id", "heron-1")[1])) == 1
    assert rows(download(outsider, "csv")) == []


def test_an_export_is_an_event_that_keeps_no_search_words(agent, auditor, command):
    download(auditor, "csv", "q=Sensitive&state=open&since=2026-03-01")
    command("export", "--format", "jsonl")
    by_command, by_page = auditor.get("/events", type="queue.exported").json()["items"]
    assert (by_command["actor"]["type"], by_command["data"]) == ("command", {"format": "jsonl", "filters": {}})
    assert (by_page["actor"]["name"], by_page["data"]["filters"]["state"]) == ("auditor", "open")
    assert "Sensitive" not in json.dumps(by_page)


def test_bad_input_is_refused_before_anything_is_written(auditor, command):
    assert auditor.pages.post("/history/export/", {"format": "xml"}).status_code == 422
    assert auditor.pages.post("/history/export/?state=x", {"format": "csv"}).status_code == 422
    assert auditor.pages.get("/history/export/").status_code == 405
    for arguments, said in [(["--since", "March"], "`since` must be a time"), (["--queue", "x"], "no queue named")]:
        with pytest.raises(CommandError, match=said):
            command("export", *arguments)
    assert auditor.get("/events", type="queue.exported").json()["items"] == []


def test_memory_does_not_grow_with_the_export(agent, monkeypatch):
    monkeypatch.setattr(export, "_CHUNK_SIZE", 2)
    for _ in range(40):
        agent.escalate(brief={"task": "Load", "rows": "x" * 100_000})
    tracemalloc.start()
    size = sum(map(len, export.lines(Escalation.objects.all(), "jsonl", "")))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < size / 2


def test_an_export_under_another_secret_key_is_refused_because_its_event_would_fail_verification(
    agent, command, settings
):
    agent.escalate()
    settings.SECRET_KEY = "another"
    with pytest.raises(CommandError, match="isn't the one that this database is used with"):
        command("export")
    assert not Event.objects.filter(type="queue.exported").exists()


def test_an_export_that_takes_several_queries_has_each_escalation_once_in_order(agent, auditor, monkeypatch):
    monkeypatch.setattr(export, "_IDS_A_QUERY", 3)
    for number in range(9):
        agent.escalate(task_id=number)
    Escalation.objects.update(created_at=Escalation.objects.earliest("pk").created_at)
    assert [row["task_id"] for row in rows(download(auditor, "csv"))] == list("876543210")
