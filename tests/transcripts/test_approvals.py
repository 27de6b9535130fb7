import pytest

from tests.transcripts.helpers import read

IDS = {"toolCallId": "c1", "toolName": "refund"}
REQUEST = {
    "role": "assistant",
    "content": [
        {"type": "tool-call", **IDS, "input": {"order": 7}},
        {"type": "tool-approval-request", "approvalId": "a1", "toolCallId": "c1"},
    ],
}
CALL = "assistant: refund(order: 7)"
MCP = {"name": "refund", "arguments": '{"order": 7}', "server_label": "ledger"}
MCP_REQUEST = {"type": "mcp_approval_request", "id": "a1", **MCP}
MCP_APPROVED = [
    MCP_REQUEST,
    {"type": "mcp_approval_response", "approval_request_id": "a1", "approve": True},
    {"type": "mcp_call", "id": "m1", "approval_request_id": "a1", **MCP, "error": "card closed"},
]


def response(approved, **fields):
    part = {"type": "tool-approval-response", "approvalId": "a1", "approved": approved, **fields}
    return {"role": "tool", "content": [part]}


def result(kind, **fields):
    return {"role": "tool", "content": [{"type": "tool-result", **IDS, "output": {"type": kind, **fields}}]}


VERCEL_APPROVED = [REQUEST, response(True), result("error-text", value="card closed", providerOptions={})]


@pytest.mark.parametrize("messages", [VERCEL_APPROVED, MCP_APPROVED])
def test_an_approved_call_that_failed_is_one_failed_call(messages):
    assert read(messages) == [f"{CALL} [approved] -> FAILED card closed"]


@pytest.mark.parametrize("request_", [REQUEST, MCP_REQUEST])
def test_a_request_without_a_response_is_pending(request_):
    assert read([request_]) == [f"{CALL} [requested]"]


@pytest.mark.parametrize(
    "messages",
    [
        [REQUEST, response(False, reason="too much")],
        [REQUEST, response(False), result("execution-denied", reason="too much")],
        [REQUEST, response(False, reason="too much"), result("execution-denied", reason="too much")],
        [
            MCP_REQUEST,
            {"type": "mcp_approval_response", "approval_request_id": "a1", "approve": False, "reason": "too much"},
        ],
        [
            REQUEST,
            {
                "kind": "request",
                "parts": [
                    {"part_kind": "tool-return", "tool_call_id": "c1", "content": "too much", "outcome": "denied"}
                ],
            },
        ],
    ],
)
def test_a_denied_call_has_its_reason_and_no_error(messages):
    assert read(messages) == [f"{CALL} [denied too much]"]


def test_a_second_reason_for_a_denial_is_kept():
    messages = [REQUEST, response(False, reason="too much"), result("execution-denied", reason="ask finance")]
    assert read(messages) == [f"{CALL} [denied too much]", "tool: Denied: ask finance"]


def test_a_response_whose_request_was_not_sent_is_shown():
    assert read([response(False, reason="too much")]) == ["tool: Denied: too much"]


@pytest.mark.parametrize("kind", ["tool-refund", "dynamic-tool"])
@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"state": "input-streaming"}, ""),
        ({"state": "input-available"}, ""),
        ({"state": "approval-requested", "approval": {"id": "a1"}}, " [requested]"),
        ({"state": "approval-responded", "approval": {"id": "a1", "approved": True}}, " [approved]"),
        ({"state": "approval-responded", "approval": {"approved": False, "reason": "no"}}, " [denied no]"),
        ({"state": "output-denied", "approval": {"id": "a1", "approved": False}}, " [denied]"),
        ({"state": "output-available", "output": "sent"}, " -> sent"),
        ({"state": "output-error", "errorText": ""}, " -> FAILED "),
        ({"state": "output-error", "errorText": "no", "approval": {"approved": True}}, " [approved] -> FAILED no"),
    ],
)
def test_every_state_of_a_vercel_ui_part_is_read(kind, fields, expected):
    part = {"type": kind, **IDS, "input": {"order": 7}, **fields}
    assert read([{"role": "assistant", "parts": [part]}]) == [CALL + expected]


def test_the_agents_sdks_approval_item_is_the_same_call():
    call = {"type": "function_call", "call_id": "c1", **MCP}
    items = [{"type": "tool_call_item", "raw_item": call}, {"type": "tool_approval_item", "raw_item": call}]
    assert read(items) == [f"{CALL} [requested]"]
    refusal = {"type": "function_call_output", "call_id": "c1", "output": "Tool execution was not approved."}
    assert read([*items, refusal]) == [f"{CALL} [denied] -> Tool execution was not approved."]
