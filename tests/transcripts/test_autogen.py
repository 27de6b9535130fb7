from tests.transcripts.helpers import folded, read

CALLS = [{"id": "c1", "name": "refund", "arguments": '{"order": 7}'}]
RESULTS = [{"call_id": "c1", "name": "refund", "content": "card closed", "is_error": True}]
REFUND = "refund(order: 7) -> FAILED card closed"


def event(kind, content, **fields):
    return {"type": kind, "source": "clerk", "content": content, **fields}


EVENTS = [event("ToolCallRequestEvent", CALLS), event("ToolCallExecutionEvent", RESULTS)]
SUMMARY = event("ToolCallSummaryMessage", "card closed", tool_calls=CALLS, results=RESULTS)
CONTEXT = [event("AssistantMessage", CALLS), {"type": "FunctionExecutionResultMessage", "content": RESULTS}]
HANDOFF = event("HandoffMessage", "Yours", target="billing", context=CONTEXT)


def test_a_summary_does_not_repeat_its_call():
    assert read([*EVENTS, SUMMARY]) == [f"assistant (clerk): {REFUND}"]
    assert read([*EVENTS, event("ToolCallSummaryMessage", "card closed")]) == [f"assistant (clerk): {REFUND}"]


def test_a_call_that_was_made_twice_is_shown_twice():
    assert read([*EVENTS, SUMMARY] * 2) == read([SUMMARY] * 2) == [f"assistant (clerk): {REFUND}"] * 2


def test_a_summary_in_its_own_words_is_kept():
    assert read([*EVENTS, SUMMARY | {"content": "No luck."}])[1:] == ["assistant (clerk): No luck."]


def test_a_handoff_names_its_target_and_shows_only_new_calls():
    assert read([*EVENTS, HANDOFF]) == [f"assistant (clerk): {REFUND}", "assistant (clerk → billing): Yours"]
    assert read([HANDOFF])[0] == f"assistant (clerk → billing): {REFUND}"


def test_thoughts_and_code_are_shown_and_other_events_folded():
    events = [
        event("SelectSpeakerEvent", ["clerk"]),
        event("ThoughtEvent", "Count them."),
        event("ModelClientStreamingChunkEvent", "Run"),
        event("CodeGenerationEvent", "Run this.", code_blocks=[{"code": "wc"}]),
        event("CodeExecutionEvent", None, result={"exit_code": 1, "output": "no file"}),
    ]
    assert read(events) == [
        "assistant (clerk): <thinking> Count them.",
        "assistant (clerk): Run this.",
        "assistant (clerk): code_execution(- code: wc) -> FAILED exit_code: 1 / output: no file",
    ]
    assert folded(events) == ["Choice of speaker", "Streamed text"]
