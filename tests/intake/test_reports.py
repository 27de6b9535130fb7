import json

import pytest

from escalations.models import Escalation, Event, Task
from tests.support.callers import FAILURE
from tests.support.documents import DELICATE_BRIEF, pointers, report_with


def test_a_failure_opens_an_escalation(agent):
    response = agent.post("/escalations", FAILURE | {"task_id": "ledger", "labels": {"env": "prod"}})
    escalation = response.json()
    assert response.status_code == 201
    assert escalation["url"] == f"http://testserver/escalations/{escalation['id']}/"
    assert escalation["created_at"].endswith("Z")
    expected = {
        "state": "open", "task_id": "ledger", "agent": "ledger-bot", "queue": "default", "kind": "failure",
        "reason": "requested", "severity": "normal", "question": None, "brief": {"task": "Sync the ledger"},
        "allowed_actions": ["resolve", "resubmit", "abort"], "editable": True, "result_schema": None,
        "deadline_at": None, "decision": None, "warnings": [], "labels": {"env": "prod"},
    }  # fmt: skip
    assert {name: escalation[name] for name in expected} == expected


def test_links_use_the_base_url_when_it_is_set(agent, settings):
    settings.BASE_URL, settings.BASE_URL_IS_SET = "https://agency.example.com", True
    assert agent.escalate()["url"].startswith("https://agency.example.com/escalations/")


def test_the_server_writes_a_summary_unless_the_agent_does(agent):
    written = agent.escalate()["summary"]
    assert "Sync the ledger" in written
    assert "revoked" in written
    assert agent.escalate(summary="Look at this\nnow")["summary"] == "Look at this\nnow"


def test_a_long_summary_is_truncated_and_kept_in_full_in_extra(agent):
    escalation = agent.escalate(summary="word " * 2000)
    assert len(escalation["summary"]) == 4000
    assert escalation["extra"]["summary"] == "word " * 2000
    assert "summary" in escalation["warnings"][0]


def test_a_brief_comes_back_exactly_as_sent(agent):
    filed = agent.post("/escalations", report_with(DELICATE_BRIEF))
    assert DELICATE_BRIEF in filed.text
    assert DELICATE_BRIEF in agent.get(f"/escalations/{filed.json()['id']}").text


def test_earlier_attempts_come_before_the_report_itself(agent):
    history = [
        {"error": "first", "at": "2026-03-01T10:00:00+01:00", "cost_usd": 0.5},
        {"result": {"status": "partial"}},
    ]
    attempts = agent.read(agent.escalate(attempts=history, error="last"))["attempts"]
    assert [(attempt["number"], attempt["error"]) for attempt in attempts] == [
        (1, {"message": "first"}), (2, None), (3, {"message": "last"}),
    ]  # fmt: skip
    assert (attempts[0]["at"], attempts[0]["cost_usd"]) == ("2026-03-01T09:00:00.000000Z", 0.5)


def test_a_report_with_only_earlier_attempts_is_summarised_from_the_last(agent):
    escalation = agent.escalate(error=None, attempts=[{"error": "slow"}, {"error": "No module named pandas"}])
    assert (escalation["attempt_count"], escalation["error_class"]) == (2, "permanent")
    assert "pandas" in escalation["summary"]


def test_the_detail_has_the_latest_hundred_attempts_and_a_link_to_the_rest(agent):
    detail = agent.read(agent.escalate(attempts=[{"error": f"try {n}"} for n in range(149)]))
    assert [attempt["number"] for attempt in detail["attempts"]] == list(range(51, 151))
    path, before = detail["earlier_attempts_url"].removeprefix("http://testserver/api/v1").split("?before=")
    rest = agent.get(path, before=before).json()
    assert ([attempt["number"] for attempt in rest["items"]], rest["earlier_attempts_url"]) == (
        list(range(1, 51)),
        None,
    )


def test_another_failure_joins_the_open_one_and_can_only_raise_its_severity(agent):
    first = agent.escalate(task_id="t", severity="high")
    changes = {"task_id": "t", "brief": "Other", "summary": "Other", "timeout_seconds": 5, "editable": False}
    joined = agent.post("/escalations", changes | {"severity": "low"})
    assert joined.status_code == 200
    assert joined.json() == first | {"attempt_count": 2}
    assert agent.escalate(task_id="t", severity="critical")["severity"] == "critical"


def test_a_report_without_a_severity_keeps_a_low_severity(agent):
    agent.escalate(task_id="t", severity="low")
    assert agent.escalate(task_id="t")["severity"] == "low"


def test_two_approvals_of_one_task_get_an_answer_each(agent, operator):
    small, large = (
        agent.escalate(task_id="t", kind="approval", error=None, brief={"task": "Refund", "call": call})
        for call in ({"name": "refund", "args": {"amount": 20}}, {"name": "refund", "args": {"amount": 2000}})
    )
    operator.decide(small)
    assert agent.poll(small)["decision"]["brief"]["call"]["args"] == {"amount": 20}
    assert agent.poll(large)["state"] == "open"


def test_a_question_neither_joins_a_failure_nor_is_withdrawn_by_success(agent):
    failure = agent.escalate(task_id="t")
    question = agent.escalate(task_id="t", kind="question", question="Which ledger?", error=None)
    agent.attempt("t", result={"status": "done"})
    assert (agent.poll(failure)["state"], agent.poll(question)["state"]) == ("withdrawn", "open")
    assert (question["question"], question["attempt_count"]) == ("Which ledger?", 1)


@pytest.mark.parametrize(
    ("report", "task_id"),
    [({"task_id": 7}, "7"), ({"task_id": 2**63 + 1}, str(2**63 + 1)), ({"brief": {"goal": "g", "brief_id": "b"}}, "b")],
)
def test_the_task_id_may_be_a_number_or_come_from_the_brief(agent, report, task_id):
    assert agent.escalate(**report)["task_id"] == task_id


def test_reports_without_a_task_id_are_separate_tasks(agent):
    assert agent.escalate()["task_id"] != agent.escalate()["task_id"]


def test_shorthand_nulls_any_letter_case_and_numeric_strings_are_accepted(agent):
    escalation = agent.escalate(
        brief="Do it", operation="fetch", severity=" HIGH", kind="Failure", labels=None, confidence="0.7",
        error={"message": "slow", "status_code": "429", "phase": "API", "type": None}, allowed_actions=["RESOLVE"],
    )  # fmt: skip
    attempt = agent.read(escalation)["attempts"][0]
    assert (escalation["brief"], escalation["severity"]) == ({"task": "Do it"}, "high")
    assert escalation["allowed_actions"] == ["resolve", "abort"]
    assert (attempt["operation"], attempt["confidence"]) == ({"name": "fetch"}, 0.7)
    assert attempt["error"] == {"message": "slow", "status_code": 429, "phase": "api"}


def test_irregular_values_are_listed_in_warnings(agent):
    body = report_with('{"task":"x","retry_budget":"lots","score":NaN}', cost_usd="Infinity", trace_id='"abc"')
    escalation = agent.post("/escalations", body).json()
    assert escalation["brief"] == {"task": "x", "retry_budget": "lots", "score": None}
    assert escalation["extra"] == {"trace_id": "abc"}
    for name in ("retry_budget", "score", "cost_usd", "trace_id"):
        assert sum(name in warning for warning in escalation["warnings"]) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("content_type", ["", "application/x-www-form-urlencoded", "multipart/form-data"])
def test_common_encodings_and_any_content_type_are_accepted(agent, encoding, content_type):
    response = agent.post("/escalations/", '{"brief": "Café €5"}'.encode(encoding), content_type=content_type)
    assert response.json()["brief"] == {"task": "Café €5"}


def test_unescaped_line_breaks_in_a_string_are_accepted(agent):
    assert agent.post("/escalations", '{"brief": "one\ntwo"}').json()["brief"] == {"task": "one\ntwo"}


@pytest.mark.parametrize("odd", ["\x00", "\ud83d"])
def test_nul_and_unpaired_surrogates_become_replacement_characters(agent, operator, odd):
    text, plain = f"a{odd}b \\u0000", "a\ufffdb \\u0000"
    escalation = agent.escalate(
        brief={"task": text, text: 1, "run_id": text}, summary=text, question=text, labels={text: text}, error=text,
        operation=text, transcript=[{"role": text, "content": text}], result={text: text}, **{text: text},
    )  # fmt: skip
    decision = operator.decide(escalation, "resolve", result=text, message=text, note=text)
    stored = agent.read(escalation)
    assert (stored["summary"], stored["question"], stored["labels"]) == (plain, plain, {plain: plain})
    assert (stored["brief"]["task"], stored["decision"]["result"]) == (text, text)
    assert (decision["message"], decision["note"]) == (plain, plain)


@pytest.mark.parametrize(
    ("report", "pointer"),
    [
        ({"brief": None}, "/brief"),
        ({"brief": " "}, "/brief"),
        ({"brief": []}, "/brief"),
        ({"brief": {"context": 1}}, "/brief/task"),
        ({"task_id": "x" * 201}, "/task_id"),
        ({"task_id": "a\nb"}, "/task_id"),
        ({"task_id": {}}, "/task_id"),
        ({"severity": "dire"}, "/severity"),
        ({"confidence": 1.5}, "/confidence"),
        ({"cost_usd": 10**400}, "/cost_usd"),
        ({"result": "done"}, "/result"),
        ({"error": {"phase": "later"}}, "/error/phase"),
        ({"evidence": {"tests": "mostly"}}, "/evidence/tests"),
        ({"labels": {"a/b": []}}, "/labels/a~1b"),
        ({"attempts": [{}, {"at": "noon"}]}, "/attempts/1/at"),
        ({"attempts": [{"at": "0001-01-01T00:00:00+10:00"}]}, "/attempts/0/at"),
        ({"attempts": [{}] * 501}, "/attempts"),
        ({"kind": "approval"}, "/brief/call"),
        ({"allowed_actions": ["approve"]}, "/allowed_actions/0"),
        ({"timeout_seconds": 0}, "/timeout_seconds"),
        ({"timeout_seconds": 1e20}, "/timeout_seconds"),
    ],
)
def test_an_invalid_field_gets_a_pointer_and_nothing_is_stored(agent, report, pointer):
    events = Event.objects.count()
    assert pointers(agent.post("/escalations", FAILURE | report)) == [pointer]
    assert (Task.objects.count(), Event.objects.count()) == (0, events)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "empty"),
        (b'{\n"brief": }', 400, "line 2"),
        (b"\xff\xfe{\x00x", 400, "UTF-16"),
        (b"[]", 422, "object"),
        (report_with("9" * 5000), 422, "4,300 digits"),
        (report_with('"x"', transcript="[" * 100 + "]" * 100), 422, "100"),
        (report_with('"x"', transcript="[" * 100_000), 422, "100"),
        (report_with(json.dumps("x" * (10 << 20))), 413, "10 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unusable_body_is_refused_with_the_cause(agent, body, status, cause):
    response = agent.post("/escalations", body)
    assert (response.status_code, response.json()["status"]) == (status, status)
    assert cause in response.json()["detail"]
    assert not Escalation.objects.exists()


def test_nesting_at_the_limit_can_be_filed_amended_and_read(agent, operator):
    brief = '{"task":"x","deep":' + '{"a":' * 98 + "1" + "}" * 99
    escalation = agent.post("/escalations", report_with(brief)).json()
    assert operator.decide(escalation, patch={"task": "y"})["brief"] == json.loads(brief) | {"task": "y"}


def test_a_huge_list_of_actions_gives_one_error(agent):
    response = agent.post("/escalations", {"brief": "x", "allowed_actions": ["x"] * 100_000})
    assert pointers(response) == ["/allowed_actions"]
