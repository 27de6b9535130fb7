import json

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.transcripts.helpers import folded, read

EXPECTED = ["user: Refund", "assistant: refund(order: 7) -> sent", "assistant: Done."]
ARGUMENTS = '{"order": 7}'


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


def calls(call_id):
    return {
        "role": "assistant",
        "parts": [{"type": "tool_call", "id": call_id, "name": "refund", "arguments": ARGUMENTS}],
    }


def answers(call_id, response):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": response}]}


def chat(history, *output):
    return {"gen_ai.input.messages": json.dumps(history), "gen_ai.output.messages": json.dumps(output)}


def span(number, attributes, parent=None, **fields):
    return {
        "name": f"span {number}",
        "traceId": "t",
        "spanId": f"s{number}",
        "parentSpanId": parent and f"s{parent}",
        "startTimeUnixNano": str(number * 4),
        "attributes": encode(attributes)["kvlistValue"]["values"],
        **fields,
    }


def encode(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": encode(item)} for key, item in value.items()]}}
    return {"arrayValue": {"values": list(map(encode, value))}} if isinstance(value, list) else {"stringValue": value}


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def flattened(prefix, *messages):
    return {f"{prefix}.{index}.{key}": value for index, fields in enumerate(messages) for key, value in fields.items()}


ASK, DONE = text("user", "Refund"), text("assistant", "Done.")
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund", "gen_ai.tool.call.id": "c1"}
GENAI = export(
    span(4, chat([ASK, calls("c1"), answers("c1", "sent")], DONE), 1),
    span(3, TOOL, 1),
    span(2, chat([ASK], calls("c1")), 1),
    span(1, {"gen_ai.operation.name": "invoke_agent", **chat([ASK], DONE)}),
)
INFERENCE_CALL = {
    "message.role": "assistant",
    "message.tool_calls.0.tool_call.id": "c1",
    "message.tool_calls.0.tool_call.function.name": "refund",
    "message.tool_calls.0.tool_call.function.arguments": ARGUMENTS,
}
INFERENCE_ASK = {
    "message.role": "user",
    "message.contents.0.message_content.type": "text",
    "message.contents.0.message_content.text": "Refund",
}
OPENINFERENCE = [
    span(1, {"openinference.span.kind": "AGENT", "input.value": "Refund", "output.value": "Done."}),
    span(2, flattened("llm.input_messages", INFERENCE_ASK) | flattened("llm.output_messages", INFERENCE_CALL), 1),
    span(3, {"openinference.span.kind": "TOOL", "tool.name": "refund", "input.value": "7", "output.value": "sent"}, 1),
    span(4, flattened("llm.output_messages", {"message.role": "assistant", "message.content": "Done."}), 1),
]
LLMETRY_CALL = {"tool_calls.0.id": "c1", "tool_calls.0.name": "refund", "tool_calls.0.arguments": ARGUMENTS}
LLMETRY_HISTORY = [
    {"role": "user", "content": '[{"type": "text", "text": "Refund"}]'},
    {"role": "assistant", **LLMETRY_CALL},
    {"role": "tool", "content": "sent", "tool_call_id": "c1"},
]
OPENLLMETRY = [
    span(1, flattened("gen_ai.prompt", LLMETRY_HISTORY[0]) | flattened("gen_ai.completion", LLMETRY_CALL)),
    span(2, flattened("gen_ai.prompt", *LLMETRY_HISTORY) | flattened("gen_ai.completion", {"content": "Done."})),
]
EVENTS = {
    "gen_ai.user.message": {"content": "Refund"},
    "gen_ai.assistant.message": {"tool_calls": [{"id": "c1", "function": {"name": "refund", "arguments": ARGUMENTS}}]},
    "gen_ai.tool.message": {"id": "c1", "content": "sent"},
    "gen_ai.choice": {"message": {"content": "Done."}},
}
LOGS = [{"traceId": "t", "spanId": "s1", "eventName": name, "body": encode(body)} for name, body in EVENTS.items()]
VERCEL_PROMPT = {"ai.prompt.messages": '[{"role": "user", "content": [{"type": "text", "text": "Refund"}]}]'}
VERCEL_CALLS = json.dumps([{"toolCallId": "c1", "toolName": "refund", "input": ARGUMENTS}])
VERCEL = [
    span(1, {"ai.prompt": '{"prompt": "Refund"}', "ai.response.text": "Done."}),
    span(2, {**VERCEL_PROMPT, "ai.response.toolCalls": VERCEL_CALLS}, 1),
    span(3, {"ai.toolCall.name": "refund", "ai.toolCall.id": "c1", "ai.toolCall.result": "sent"}, 1),
    span(4, {"ai.response.text": "Done."}, 1),
]
SHAPES = {
    "vercel": VERCEL,
    "genai attributes": GENAI,
    "genai events": [span(1, {}, events=[{"name": name, "attributes": body} for name, body in EVENTS.items()])],
    "genai logs": {**export(span(1, {})), "resourceLogs": [{"scopeLogs": [{"logRecords": LOGS}]}]},
    "openinference": OPENINFERENCE,
    "openllmetry": {"spans": OPENLLMETRY},
    "spans sent twice": OPENLLMETRY * 2,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_convention_gives_each_message_once(shape):
    assert read(SHAPES[shape]) == EXPECTED


def test_the_sdks_json_shows_an_exception_once_on_the_call_that_raised_it():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    start = provider.get_tracer("test").start_as_current_span

    def run():
        with start("agent"):
            with start("chat", attributes=chat([ASK], calls("c1"))):
                pass
            with start("refund", attributes=TOOL) as tool:
                tool.record_exception(ValueError("card closed"))
                raise ValueError("card closed")

    with pytest.raises(ValueError, match="card closed"):
        run()
    printed = [each.to_json() for each in exporter.get_finished_spans()]
    for document in (printed, list(map(json.loads, printed)), "\n".join(printed)):
        ask, call = read(document)
        assert ask == "user: Refund"
        assert call.startswith("assistant: refund(order: 7) -> FAILED ValueError: card closed")
        assert folded(document) == ["agent"]


def test_each_failed_try_is_an_error_and_the_prompt_appears_once():
    failed = {"status": {"code": 2, "message": "rate limited"}}
    spans = [span(1, chat([ASK]), **failed), span(2, chat([ASK]), **failed), span(3, chat([ASK], DONE))]
    assert read(spans) == [
        "user: Refund",
        "system: <error span 1> rate limited",
        "system: <error span 2> rate limited",
        "assistant: Done.",
    ]


@pytest.mark.parametrize("history", [[], [ASK, DONE]])
def test_a_message_that_was_said_twice_is_shown_twice(history):
    spans = [span(1, chat([ASK], DONE)), span(2, chat([*history, ASK], DONE))]
    assert read(spans) == ["user: Refund", "assistant: Done."] * 2


@pytest.mark.parametrize("ids", [("c1", "c2"), ("c1", "c1"), (None, None)])
def test_a_call_that_was_made_twice_keeps_both_results(ids):
    history = [ASK, calls(ids[0]), answers(ids[0], "Error: busy"), calls(ids[1]), answers(ids[1], "sent")]
    spans = [span(end, chat(history[:end], [*history, DONE][end])) for end in (1, 3, 5)]
    assert read(spans) == [EXPECTED[0], "assistant: refund(order: 7) -> FAILED Error: busy", *EXPECTED[1:]]


def test_a_span_without_messages_is_folded_unless_it_failed():
    spans = [span(1, {"db.system": "sqlite"}), span(2, {"error.type": "timeout"})]
    assert (folded(spans), read(spans)) == (["span 1"], ["system: <error span 2> Failed: timeout"])


def test_spans_that_are_their_own_ancestors_or_very_deep_are_read():
    assert read([span(1, chat([ASK]), 2), span(2, chat([], DONE), 1)]) == ["user: Refund", "assistant: Done."]
    assert len(folded([span(number, {}, number - 1) for number in range(1, 1501)])) == 1500


def test_other_entries_among_spans_keep_their_place():
    assert read([["system", "Be brief."], *OPENLLMETRY, {"odd": 1}]) == [
        "system: Be brief.",
        *EXPECTED,
        "other: <json>",
    ]
