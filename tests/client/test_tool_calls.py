"""Closing unanswered tool calls makes a conversation valid again."""

import copy

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, message_to_dict
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelRequest, ModelResponse, ToolCallPart, ToolReturnPart

from agency_client import close_tool_calls

USER = {"role": "user", "content": "Go on"}


def closed(messages):
    before = copy.deepcopy(messages)
    result = close_tool_calls(messages, "Lost")
    assert messages == before
    assert close_tool_calls(result) == result
    return result


def chat_call(*ids):
    return {"role": "assistant", "tool_calls": [{"id": key, "function": {"name": "f"}} for key in ids]}


def chat_result(key, content):
    return {"role": "tool", "tool_call_id": key, "content": content}


def test_a_chat_result_goes_before_the_next_turn():
    start = [chat_call("a", "b"), chat_result("a", "ok")]
    assert closed([*start, USER]) == [*start, chat_result("b", "Lost"), USER]


def test_a_reused_id_is_closed_where_it_was_left_open():
    answered = [chat_call("a"), chat_result("a", "ok")]
    lost = [chat_call("a"), chat_result("a", "Lost")]
    assert closed([*answered, chat_call("a"), USER, *answered]) == [*answered, *lost, USER, *answered]


def test_parallel_responses_calls_stay_together():
    calls = [{"type": "function_call", "call_id": "a"}, {"type": "custom_tool_call", "call_id": "b"}]
    assert closed([*calls, USER]) == [
        *calls,
        {"type": "function_call_output", "call_id": "a", "output": "Lost"},
        {"type": "custom_tool_call_output", "call_id": "b", "output": "Lost"},
        USER,
    ]


def test_anthropic_results_share_one_message():
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": key} for key in "ab"]}
    answered = {"type": "tool_result", "tool_use_id": "a", "content": "ok"}
    lost = {"type": "tool_result", "tool_use_id": "b", "content": "Lost", "is_error": True}
    assert closed([call, {"role": "user", "content": [answered]}]) == [call, {**USER, "content": [lost, answered]}]
    assert closed([call])[1] == {"role": "user", "content": [{**lost, "tool_use_id": "a"}, lost]}


@pytest.mark.parametrize(
    "form", [lambda message: message, lambda message: message.model_dump(), message_to_dict, dumpd]
)
def test_langchain_gets_a_tool_message_in_the_form_that_it_uses(form):
    calls = [{"id": key, "name": "f", "args": {}} for key in "ab"]
    messages = [AIMessage("", tool_calls=calls), ToolMessage("ok", tool_call_id="a"), HumanMessage("Go on")]
    result = closed([form(message) for message in messages])
    added, expected = result[2], form(ToolMessage("Lost", tool_call_id="b", name="f", status="error"))
    assert len(result) == 4
    assert type(added) is type(expected)
    assert fields(added) == fields(expected)


def fields(message):
    outer = dict(message)
    inner = outer.get("kwargs") or outer.get("data") or outer
    return outer["type"], [inner[name] for name in ("type", "content", "tool_call_id", "name", "status")]


@pytest.mark.parametrize("as_json", [False, True])
def test_pydantic_ai_gets_a_failed_return(as_json):
    messages = [
        ModelResponse([ToolCallPart("f", {}, "a"), ToolCallPart("f", {}, "b")]),
        ModelRequest([ToolReturnPart("f", "ok", "a")]),
        ModelResponse([ToolCallPart("f", {}, "c")]),
    ]
    result = closed(ModelMessagesTypeAdapter.dump_python(messages, mode="json") if as_json else messages)
    requests = ModelMessagesTypeAdapter.validate_python(result)[1::2]
    outcomes = [[(part.tool_call_id, part.outcome) for part in request.parts] for request in requests]
    assert outcomes == [[("b", "failed"), ("a", "success")], [("c", "failed")]]


def test_an_exception_becomes_the_result_and_strange_messages_stay():
    result = close_tool_calls(["text", None, chat_call("a")], TimeoutError("30 s"))
    assert result == ["text", None, chat_call("a"), chat_result("a", "TimeoutError: 30 s")]
