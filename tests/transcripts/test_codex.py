import json

import pytest

from tests.transcripts.helpers import folded, parts, read

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch"


def item(stage, kind, item_id="item_1", **fields):
    return {"type": f"item.{stage}", "item": {"id": item_id, "type": kind, **fields}}


def response(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def says(role, text):
    return response("message", role=role, content=[{"type": "input_text", "text": text}])


def output(text):
    return response("function_call_output", call_id="c1", output=text)


STARTED = item("started", "command_execution", command="make", exit_code=None, status="in_progress")
MCP = {"server": "ledger", "tool": "refund", "arguments": {"order": 7}}
STREAM = [
    {"type": "thread.started", "thread_id": "t"},
    item("started", "todo_list", "item_0", items=[{"text": "Build", "completed": False}]),
    STARTED,
    item("started", "mcp_tool_call", "item_2", **MCP, status="in_progress"),
    item("completed", "command_execution", command="make", aggregated_output="no rule", exit_code=2, status="failed"),
    item("completed", "mcp_tool_call", "item_2", **MCP, error={"message": "card closed"}, status="failed"),
    item("updated", "todo_list", "item_0", items=[{"text": "Build", "completed": True}]),
    item("completed", "file_change", "item_3", changes=[{"path": "a.py"}], status="failed"),
    item("completed", "agent_message", "item_4", text="I am stuck."),
    {"type": "turn.failed", "error": {"message": "usage limit"}},
]
SHELL = response("function_call", name="shell", arguments="make", call_id="c1")
ROLLOUT = [
    {"type": "session_meta", "payload": {"id": "s"}},
    says("user", "<environment_context>/repo</environment_context>"),
    says("user", "Build it"),
    event("user_message", message="Build it"),
    {"type": "turn_context", "payload": {"model": "m"}},
    event("agent_reasoning", text="Try make"),
    response("reasoning", summary=[{"type": "summary_text", "text": "Try make"}]),
    SHELL,
    event("exec_command_end", call_id="c1", command=["make"], exit_code=0, aggregated_output="done"),
    output("done"),
    event("token_count", info=None),
    event("item_completed", item={"type": "AgentMessage", "content": [{"type": "Text", "text": "Built."}]}),
    says("assistant", "Built."),
    event("task_complete", last_agent_message="Built."),
]


def test_a_streamed_item_is_one_call_in_its_final_state():
    assert read(STREAM) == [
        "assistant: todo_list(☑ Build) -> ",
        "assistant: shell(command: make) -> FAILED exit_code: 2 / output: no rule",
        "assistant: ledger.refund(order: 7) -> FAILED card closed",
        "assistant: apply_patch(- path: a.py) -> FAILED Failed",
        "assistant: I am stuck.",
        "system: <error Turn failed> usage limit",
    ]


def test_a_command_that_never_ended_stays_unanswered_when_the_next_run_reuses_its_id():
    declined = item("completed", "command_execution", command="rm", status="declined")
    assert read([STARTED, STREAM[0], declined]) == [
        "assistant: shell(command: make)",
        "assistant: shell(command: rm) [denied] -> Declined",
    ]


def test_every_error_of_a_stream_is_shown_once():
    errors = [item("completed", "error", message="slow"), {"type": "error", "message": "usage limit"}, STREAM[-1]]
    assert read(errors) == ["system: <error Error> slow", "system: <error Error> usage limit"]


def test_a_stream_may_be_sent_as_it_was_printed():
    printed = "Reading prompt from stdin...\r\n" + "".join(f"{json.dumps(entry)}\r\n" for entry in STREAM)
    assert read(printed)[1:] == read(STREAM)


def test_an_unknown_item_is_shown_as_json():
    items = [item("completed", "hologram"), event("item_completed", item={"type": "hologram"}), response("hologram")]
    assert read(items) == [*["other (hologram): <json>"] * 2, "other (response_item): <json>"]


def test_a_new_type_of_event_or_record_is_folded():
    log = [ROLLOUT[0], event("hologram"), {"type": "weather", "payload": {"wind": 3}}]
    assert (read(log), folded(log)) == ([], ["Session meta", "Hologram", "Weather"])


@pytest.mark.parametrize(
    "entry",
    [
        item("completed", "hologram", status="failed", detail="too dim"),
        event("hologram_failed", message="too dim"),
        event("collab_close_end", status={"errored": "too dim"}),
        {"type": "weather", "payload": {"error": "too dim"}},
        {"type": "realtime_item", "payload": {"error": "too dim"}},
        {"type": "turn.completed", "error": "too dim"},
    ],
)
def test_any_record_that_reports_an_error_is_shown_as_one(entry):
    [line] = read([ROLLOUT[0], entry])
    assert "<error " in line
    assert "too dim" in line


@pytest.mark.parametrize(
    ("kind", "fields", "failed"),
    [
        ("command_execution", {"exit_code": "0"}, False),
        ("command_execution", {"exit_code": "2"}, True),
        ("command_execution", {"status": "interrupted"}, True),
        ("mcp_tool_call", {"result": {"content": [], "is_error": True}}, True),
        ("collab_tool_call", {"agents_states": {"a": {"status": "errored"}}}, True),
    ],
)
def test_an_items_own_fields_say_whether_it_failed(kind, fields, failed):
    assert parts([item("completed", kind, **fields)])[0].result.failed is failed


def test_a_rollout_shows_each_message_once_and_folds_the_rest():
    assert read(ROLLOUT) == [
        "user: Build it",
        "assistant: <thinking> Try make",
        "assistant: shell(make) -> done",
        "assistant: Built.",
    ]
    assert folded(ROLLOUT) == [
        "Session meta",
        "Instructions and environment",
        "Turn context",
        "Token count",
        "Task complete",
    ]


def test_an_event_without_a_twin_is_shown():
    again = event("user_message", message="Again")
    assert read([says("user", "Again"), again, again, event("task_complete", last_agent_message="Done.")]) == [
        "user: Again",
        "user: Again",
        "assistant: Done.",
    ]


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ('{"output": "no rule", "metadata": {"exit_code": 2}}', True),
        ('{"output": "Error: none", "metadata": {"exit_code": 0}}', False),
        ("Exit code: 1\nWall time: 0 seconds\nOutput:\n", True),
        ("Chunk ID: 1\nProcess exited with code 1\nOutput:\n", True),
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nerror: none", False),
        ("apply_patch verification failed: no such line", True),
    ],
)
def test_a_rollouts_exit_code_decides_whether_a_call_failed(text, failed):
    assert parts([SHELL, output(text)])[0].result.failed is failed


def test_a_failure_that_only_an_event_reports_reaches_its_call():
    ended = {"type": "CommandExecution", "id": "c1", "exit_code": 2, "aggregated_output": "no rule"}
    [line] = read([SHELL, output("Still running"), event("item_completed", item=ended)])
    assert line.startswith("assistant: shell(make) -> FAILED output: Still running")
    assert "no rule" in line


def test_a_patch_is_kept_as_sent():
    patch = response("custom_tool_call", name="apply_patch", call_id="c1", input=PATCH)
    [call] = parts([patch, event("patch_apply_end", call_id="c1", success=False, stderr="no such line")])
    assert (call.arguments, call.result.content, call.result.failed) == (PATCH, "no such line", True)


def test_a_rollouts_errors_are_not_folded():
    events = [event("error", message="quota"), event("task_complete", error={"message": "overloaded"})]
    assert read(events) == ["system: <error Error> quota", "system: <error Turn failed> overloaded"]


def test_the_first_formats_of_rollouts_and_streams_are_read():
    header = [{"id": "s", "timestamp": "2025-08-01", "instructions": None}, {"record_type": "state"}]
    assert read([*header, ROLLOUT[1]["payload"], ROLLOUT[2]["payload"]]) == ["user: Build it"]
    events = [
        {"type": "mcp_tool_call_begin", "call_id": "c1", "invocation": MCP},
        {"type": "mcp_tool_call_end", "call_id": "c1", "result": {"Err": "card closed"}, "invocation": MCP},
    ]
    assert read([{"prompt": "Refund"}, *({"id": "0", "msg": message} for message in events)]) == [
        "user: Refund",
        "assistant: ledger.refund(order: 7) -> FAILED card closed",
    ]
