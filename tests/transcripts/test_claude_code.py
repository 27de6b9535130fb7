import pytest

from tests.transcripts.helpers import folded, read


def record(kind, **fields):
    return {"type": kind, "sessionId": "s", **fields}


def says(role, content, **fields):
    return record(role, message={"role": role, "content": content}, **fields)


def answers(text):
    return says("user", [{"type": "tool_result", "tool_use_id": "t1", "content": text, "is_error": True}])


TASK = "<task-notification><status>failed</status><summary>overloaded</summary></task-notification>"
USE = says("assistant", [{"type": "tool_use", "id": "t1", "name": "Bash", "input": "make"}], uuid="u1")
LOG = [
    {"type": "summary", "summary": "A build", "leafUuid": "u"},
    {"type": "file-history-snapshot", "messageId": "u", "snapshot": {}},
    record("queue-operation", operation="enqueue", content="Build it"),
    says("user", "Caveat: local commands follow.", isMeta=True),
    says("user", [{"type": "text", "text": "<system-reminder>Be brief.</system-reminder>"}, "Build it"]),
    USE,
    record("progress", data={"type": "hook_progress", "hookName": "PreToolUse"}),
    record("attachment", attachment={"type": "skill_listing", "content": "none"}),
    answers("no rule"),
    says("assistant", "It is broken."),
    record("system", subtype="stop_hook_summary", hookErrors=[], preventedContinuation=False),
    record("result", subtype="success", is_error=False, result="It is broken.", permission_denials=[]),
]


def test_a_log_shows_the_conversation_and_folds_the_rest():
    assert read(LOG) == ["user: Build it", "assistant: Bash(make) -> FAILED no rule", "assistant: It is broken."]
    assert folded(LOG) == [
        *("Summary", "File history snapshot", "Queue operation", "Added context", "Added context"),
        *("Hook progress", "Skill listing", "Stop hook summary", "End of run"),
    ]


@pytest.mark.parametrize(
    "entry",
    [
        says("assistant", "overloaded", isApiErrorMessage=True),
        says("assistant", [], error="overloaded"),
        record("system", subtype="api_error", level="error", error={"message": "overloaded"}),
        record("system", subtype="api_retry", error="overloaded"),
        record("system", subtype="hook_response", outcome="error", stderr="overloaded"),
        record("system", subtype="stop_hook_summary", hookErrors=["overloaded"]),
        record("system", subtype="task_notification", status="failed", summary="overloaded"),
        record("attachment", attachment={"type": "hook_blocking_error", "blockingError": "overloaded"}),
        record("attachment", attachment={"type": "async_hook_response", "exitCode": 1, "stderr": "overloaded"}),
        record("attachment", attachment={"type": "queued_command", "commandMode": "task-notification", "prompt": TASK}),
        says("user", TASK),
        says("user", "<local-command-stdout>Error: overloaded</local-command-stdout>"),
        record("system", subtype="local_command", content="<local-command-stderr>overloaded</local-command-stderr>"),
        record("control_response", response={"subtype": "error", "error": "overloaded"}),
        record("stream_event", event={"type": "error", "error": {"message": "overloaded"}}),
        record("result", subtype="error_during_execution", errors=["overloaded"]),
        record("result", subtype="success", is_error=True, result="overloaded"),
        {"subtype": "success", "is_error": True, "num_turns": 1, "result": "overloaded"},
    ],
)
def test_a_record_that_reports_an_error_is_not_folded(entry):
    [line] = read([entry])
    assert "<error " in line
    assert "overloaded" in line


def test_a_run_that_hit_its_limit_says_so():
    assert read([record("result", subtype="error_max_turns")]) == ["assistant: <error Error max turns> Error max turns"]


def test_a_result_is_shown_when_no_message_has_its_text():
    assert read(record("result", subtype="success", result="Built.")) == ["assistant: Built."]


def test_what_the_user_typed_is_never_folded():
    queued = record("attachment", attachment={"type": "queued_command", "prompt": "Stop", "commandMode": "prompt"})
    mixed = "<system-reminder>a</system-reminder> Go on <system-reminder>b</system-reminder>"
    assert read([queued, says("user", mixed)]) == ["user: Stop", f"user: {mixed}"]


def test_a_refused_call_is_denied_and_not_an_error():
    refusal = "The user doesn't want to proceed with this tool use."
    assert read([USE, answers(refusal)]) == [f"assistant: Bash(make) [denied] -> {refusal}"]
    end = record("result", subtype="success", permission_denials=[{"tool_use_id": "t1"}])
    assert read([USE, answers("Not allowed"), end]) == ["assistant: Bash(make) [denied] -> Not allowed"]


def test_a_subagents_messages_are_named_and_appear_once():
    progress = [record("progress", data={"type": "agent_progress", "message": each}) for each in (USE, answers("no"))]
    assert read([*progress, USE | {"isSidechain": True}]) == ["assistant (subagent): Bash(make) -> FAILED no"]


def test_a_background_tasks_report_is_not_the_users():
    [line] = read([says("user", TASK.replace("failed", "completed"))])
    assert line.startswith("system: <attachment Background task> ")


def test_a_message_with_cited_text_is_read():
    assert read([says("assistant", [{"citationsContent": {"content": [{"text": "Yes"}]}}])]) == ["assistant: Yes"]


def test_a_new_type_of_record_in_a_session_is_folded_unless_it_reports_an_error():
    log = [record("hologram"), says("user", "Go"), record("hologram", error="dim")]
    assert folded(log) == ["Hologram"]
    assert read(log) == ["user: Go", "system: <error Hologram> error: dim"]


def test_an_unknown_record_outside_a_session_is_shown_as_json():
    assert read([record("hologram")]) == ["other (hologram): <json>"]
