import json

import pytest

from escalations.transcripts import Call, Result, parse_transcript
from escalations.transcripts.text import format_value

ARGS = {"order": 7}
EXPECTED = ["user: Find order 7", "assistant: lookup(order: 7) -> shipped", "assistant: It has shipped."]


def render(document):
    return [
        f"{message.name or message.role}: {' | '.join(map(render_part, message.parts))}"
        for message in parse_transcript(document).messages
    ]


def render_part(part):
    if isinstance(part, Call):
        return (
            f"{part.name}({format_value(part.arguments)}) -> {render_part(part.result) if part.result else 'nothing'}"
        )
    if isinstance(part, Result):
        return ("FAILED " if part.failed else "") + format_value(part.content)
    return format_value(part.content) if part.kind == "text" else f"<{part.label or part.kind}>"


def chat_call(call_id, name="lookup", arguments='{"order": 7}'):
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def calling(*calls):
    return {"role": "assistant", "content": None, "tool_calls": list(calls)}


def answer(content, **fields):
    return {"role": "tool", "content": content, **fields}


ASK = {"role": "user", "content": "Find order 7"}
END = {"role": "assistant", "content": "It has shipped."}
CHAT = [ASK, calling(chat_call("a")), answer("shipped", tool_call_id="a"), END]
USE = {"type": "tool_use", "id": "a", "name": "lookup", "input": ARGS}
ANTHROPIC = [
    ASK,
    {"role": "assistant", "content": [USE]},
    {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "shipped"}]}],
    },
    END,
]
RESPONSES = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Find order 7"}]},
    {"type": "function_call", "call_id": "a", "id": "fc_1", "name": "lookup", "arguments": '{"order":7}'},
    {"type": "function_call_output", "call_id": "a", "output": "shipped"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "It has shipped."}]},
]
ATIF = [
    {"step_id": 1, "source": "user", "message": "Find order 7"},
    {
        "step_id": 2,
        "source": "agent",
        "message": "",
        "tool_calls": [{"tool_call_id": "a", "function_name": "lookup", "arguments": ARGS}],
        "observation": {"results": [{"source_call_id": "a", "content": "shipped"}]},
    },
    {"step_id": 3, "source": "agent", "message": "It has shipped."},
]
VERCEL = {"toolCallId": "a", "toolName": "lookup"}


def exchange(call, result, role="user", key="content"):
    return [ASK, {"role": "assistant", key: [call]}, {"role": role, key: [result]}, END]


SHAPES = {
    "chat": CHAT,
    "chat with legacy functions": [
        ASK,
        {"role": "assistant", "function_call": {"name": "lookup", "arguments": '{"order": 7}'}},
        {"role": "function", "name": "lookup", "content": "shipped"},
        END,
    ],
    "chat with a list of ids": [*CHAT[:2], answer([{"type": "text", "text": "shipped"}], tool_call_ids=["a"]), END],
    "responses": RESPONSES,
    "a response with its input": {"input": "Find order 7", "output": RESPONSES[1:]},
    "anthropic": ANTHROPIC,
    "atif": {"schema_version": "ATIF-v1.2", "agent": {"name": "shop"}, "steps": ATIF},
    "bedrock": exchange(
        {"toolUse": {"toolUseId": "a", "name": "lookup", "input": ARGS}},
        {"toolResult": {"toolUseId": "a", "content": [{"text": "shipped"}]}},
    ),
    "gemini": exchange(
        {"functionCall": {"name": "lookup", "args": ARGS}},
        {"text": None, "function_response": {"name": "lookup", "response": "shipped"}},
        key="parts",
    ),
    "gemini without roles": {
        "contents": [
            {"parts": [{"text": "Find order 7"}]},
            {"role": None, "parts": [{"functionCall": {"name": "lookup", "args": ARGS}}]},
            {"parts": [{"functionResponse": {"name": "lookup", "response": "shipped"}}]},
            {"role": "model", "parts": [{"text": "It has shipped."}]},
        ]
    },
    "opentelemetry server tools": [
        ASK,
        {
            "role": "assistant",
            "parts": [
                {"type": "server_tool_call", "id": "a", "name": "lookup", "server_tool_call": ARGS},
                {"type": "server_tool_call_response", "id": "a", "server_tool_call_response": "shipped"},
            ],
        },
        END,
    ],
    "vercel model messages": exchange(
        {"type": "tool-call", **VERCEL, "input": ARGS},
        {"type": "tool-result", **VERCEL, "output": {"type": "text", "value": "shipped"}},
        role="tool",
    ),
    "vercel ui messages": [
        ASK,
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {
                    "type": "tool-lookup",
                    "toolCallId": "a",
                    "state": "output-available",
                    "input": ARGS,
                    "output": "shipped",
                },
            ],
        },
        END,
    ],
    "opentelemetry": exchange(
        {"type": "tool_call", "id": "a", "name": "lookup", "arguments": ARGS},
        {"type": "tool_call_response", "id": "a", "response": "shipped"},
        role="tool",
        key="parts",
    ),
    "autogen": [
        {"type": "TextMessage", "source": "user", "content": "Find order 7"},
        {"type": "ToolCallRequestEvent", "content": [{"id": "a", "name": "lookup", "arguments": '{"order": 7}'}]},
        {"type": "ToolCallExecutionEvent", "content": [{"call_id": "a", "content": "shipped", "is_error": False}]},
        {"type": "TextMessage", "source": "assistant", "content": "It has shipped."},
    ],
    "openhands": [
        {"id": 1, "source": "user", "action": "message", "args": {"content": "Find order 7"}},
        {"id": 2, "source": "agent", "action": "lookup", "args": {"order": 7, "thought": ""}},
        {"id": 3, "source": "agent", "observation": "lookup", "cause": 2, "content": "shipped"},
        {"id": 4, "source": "agent", "action": "finish", "args": {}, "message": "It has shipped."},
    ],
    "react steps": [ASK, {"action": "lookup", "action_input": ARGS, "observation": "shipped"}, END],
    "a session log": [{"type": message["role"], "uuid": "1", "message": message} for message in ANTHROPIC],
    "wrapped items": [{"type": "response_item", "payload": item} for item in RESPONSES],
    "mixed formats": [ATIF[0], ANTHROPIC[1], RESPONSES[2], END],
    "a list of lists": [CHAT[:2], [CHAT[2:]]],
    "pairs and prefixes": [["human", "Find order 7"], *CHAT[1:3], "Assistant: It has shipped."],
    "a list under any name": {"run": 4, "state": {"tags": ["x"], "dialogue": CHAT}},
    "a string of json": json.dumps(CHAT),
    "json lines": "\n".join(map(json.dumps, CHAT)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_format_gives_the_same_conversation(shape):
    assert render(SHAPES[shape]) == EXPECTED


def test_every_langchain_serialisation_is_parsed():
    from langchain_core import messages as lc
    from langchain_core.load import dumpd

    messages = [
        lc.HumanMessage("Find order 7"),
        lc.AIMessage([USE], tool_calls=[{"id": "a", "name": "lookup", "args": ARGS}]),
        lc.ToolMessage("shipped", tool_call_id="a"),
        lc.AIMessageChunk("It has shipped."),
    ]
    assert render([message.model_dump() for message in messages]) == EXPECTED
    assert render(dumpd(messages)) == EXPECTED
    assert render(lc.messages_to_dict(messages)) == EXPECTED


def test_langchain_shows_a_call_that_could_not_be_parsed():
    invalid = {"id": "a", "name": "lookup", "args": "{order", "error": "Not JSON"}
    message = {"type": "ai", "content": "", "invalid_tool_calls": [invalid]}
    assert render([message]) == ["assistant: lookup({order) -> nothing | <Invalid call>"]


def test_pydantic_ais_serialisation_is_parsed():
    from pydantic_ai import messages as ai

    messages = [
        ai.ModelRequest([ai.SystemPromptPart("Be brief."), ai.UserPromptPart("Find order 7")]),
        ai.ModelResponse([ai.ThinkingPart("Look it up."), ai.ToolCallPart("lookup", {"order": "7"}, "a")]),
        ai.ModelRequest([ai.ToolReturnPart("lookup", "Send a number.", "a", outcome="failed")]),
        ai.ModelResponse([ai.ToolCallPart("lookup", ARGS, "b")]),
        ai.ModelRequest([ai.ToolReturnPart("lookup", {"state": "shipped"}, "b")]),
    ]
    assert render(json.loads(ai.ModelMessagesTypeAdapter.dump_json(messages))) == [
        "user: <System prompt> | Find order 7",
        'assistant: <thinking> | lookup(order: "7") -> FAILED Send a number.',
        "assistant: lookup(order: 7) -> state: shipped",
    ]


def test_pydantic_ai_marks_a_request_to_retry():
    parts = [
        {"part_kind": "retry-prompt", "content": "Send a number.", "tool_name": "lookup", "tool_call_id": "a"},
        {"part_kind": "retry-feedback", "content": "Answer in JSON."},
    ]
    assert render([CHAT[1], {"kind": "request", "parts": parts}]) == [
        "assistant: lookup(order: 7) -> FAILED Send a number.",
        "user: <Asked to retry>",
    ]


def test_pydantic_ais_instructions_are_shown_when_they_change():
    prompt = {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Go"}]}
    requests = [prompt | {"instructions": text} for text in ("Be brief.", "Be brief.", "Be kind.")]
    assert render(requests) == ["user: <Instructions> | Go", "user: Go", "user: <Instructions> | Go"]


@pytest.mark.parametrize(
    ("outcome", "failed"),
    [({"type": "exit", "exit_code": 0}, False), ({"type": "exit", "exit_code": 2}, True), ({"type": "timeout"}, True)],
)
def test_a_shell_call_fails_if_any_of_its_commands_did(outcome, failed):
    outputs = [{"stdout": "", "stderr": "", "outcome": each} for each in ({"type": "exit", "exit_code": 0}, outcome)]
    items = [
        {"type": "shell_call", "call_id": "a", "action": {"commands": ["cd", "make"]}},
        {"type": "shell_call_output", "call_id": "a", "status": "completed", "output": outputs},
    ]
    assert parse_transcript(items).messages[0].parts[0].result.failed is failed


@pytest.mark.parametrize("call_id", ["a", None])
def test_a_tool_search_is_answered_by_its_tools(call_id):
    items = [
        {"type": "tool_search_call", "id": "s1", "call_id": call_id, "arguments": {"query": "refund"}},
        {"type": "tool_search_output", "id": "s2", "call_id": call_id, "tools": [{"name": "refund"}]},
    ]
    assert render(items) == ["assistant: tool_search(query: refund) -> - name: refund"]


def test_only_the_unknown_message_is_shown_as_json():
    assert render([ASK, {"event": "checkpoint", "n": 3}, 5, END]) == [
        EXPECTED[0],
        "checkpoint: <json>",
        "other: <json>",
        EXPECTED[2],
    ]


def test_a_known_speaker_with_unknown_fields_loses_nothing():
    entry = {"role": "assistant", "utterance": "Hello"}
    assert parse_transcript([entry]).messages[0].parts[0].content == entry


def test_a_role_in_free_text_becomes_the_speaker():
    assert render([{"role": "Planner (to Coder)", "content": "Go on"}]) == ["Planner (to Coder): Go on"]


def test_a_system_prompt_beside_the_messages_comes_first():
    assert render({"system": "Be brief.", "messages": [ASK]}) == ["system: Be brief.", EXPECTED[0]]


def test_reasoning_tags_are_split_from_the_answer():
    assert render([{"role": "assistant", "content": "<think>Hm.</think>\nDone."}]) == ["assistant: <thinking> | Done."]


def test_an_image_is_named_without_its_data():
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    assert render([{"role": "user", "content": [picture]}, answer([picture])]) == [
        "user: <image: image/png>",
        "tool: [image: image/png]",
    ]


def test_a_hosted_tool_call_counts_as_answered():
    search = {"type": "web_search_call", "status": "completed", "action": {"query": "rates"}}
    assert render([search]) == ["assistant: web_search(query: rates) -> "]


@pytest.mark.parametrize(
    "result",
    [
        answer("3 rows", error={"message": "timed out"}),
        answer("timed out", status="failed"),
        {"type": "function_call_output", "output": "", "error": "timed out"},
        {"type": "function_call_output", "output": "timed out", "status": "incomplete"},
        {"role": "tool", "parts": [{"type": "tool_call_response", "response": "timed out", "is_error": True}]},
    ],
)
def test_an_error_beside_a_calls_output_is_kept(result):
    [line] = render([calling(chat_call("c1")), result])
    assert "-> FAILED" in line
    assert "timed out" in line


@pytest.mark.parametrize(
    "document",
    [
        {"object": "response", "error": {"message": "cut off"}, "output": [{"role": "assistant", "content": "I"}]},
        [{"author": "a", "content": {"role": "model", "parts": [{"text": "I"}]}, "error_message": "cut off"}],
    ],
    ids=["responses", "adk"],
)
def test_an_error_beside_a_partial_answer_is_kept(document):
    last = parse_transcript(document).messages[-1].parts[-1]
    assert last.kind == "error"
    assert "cut off" in format_value(last.content)


def test_different_calls_without_ids_stay_two():
    message = {**calling({"name": "b"}), "content": [{"type": "tool_use", "name": "a"}]}
    assert render([message]) == ["assistant: a() -> nothing | b() -> nothing"]


def test_a_reused_id_answers_the_latest_call():
    messages = [calling(chat_call("a", "one")), ASK, calling(chat_call("a", "two")), answer("2", tool_call_id="a")]
    assert render(messages) == ["assistant: one(order: 7) -> nothing", EXPECTED[0], "assistant: two(order: 7) -> 2"]


def test_results_without_ids_match_by_name_then_order():
    calls = calling(*(chat_call(None, name, "") for name in "xyz"))
    assert render([calls, answer("3", name="z"), answer("1"), answer("2")]) == [
        "assistant: x() -> 1 | y() -> 2 | z() -> 3"
    ]


def test_a_late_result_still_finds_its_call():
    calls = [calling(chat_call("a", "slow", "")), ASK, calling(chat_call("b", "fast", ""))]
    assert render([*calls, answer("late", tool_call_id="a")])[0] == "assistant: slow() -> late"


def test_an_unmatched_result_stays_in_place():
    assert render([CHAT[1], answer("stray", tool_call_id="b")]) == [
        "assistant: lookup(order: 7) -> nothing",
        "tool: stray",
    ]


def test_one_result_answers_all_commands_of_a_terminal_step():
    commands = [{"function_name": name, "arguments": ""} for name in ("cd", "ls")]
    step = {"source": "agent", "tool_calls": commands, "observation": {"results": [{"content": "a.txt"}]}}
    assert render([step]) == ["assistant: cd() -> Answered together with the next call. | ls() -> a.txt"]


def test_repeat_counting_ignores_argument_order_and_spacing():
    spellings = ['{"a": 1, "b": 2}', '{"a": 2}', {"b": 2, "a": 1}]
    calls = (
        parse_transcript([calling(*(chat_call("x", arguments=spelling) for spelling in spellings))]).messages[0].parts
    )
    assert [(call.occurrence, call.occurrences) for call in calls] == [(1, 2), (1, 1), (2, 2)]


def test_messages_keep_the_numbers_they_were_sent_with():
    transcript = parse_transcript(CHAT)
    assert ([message.number for message in transcript.messages], transcript.length) == ([1, 2, 4], 4)
