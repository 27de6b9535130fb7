import copy
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from escalations.transcripts import Call, parse_transcript
from escalations.transcripts.text import as_json, format_value
from tests.transcripts import (
    test_approvals,
    test_autogen,
    test_claude_code,
    test_codex,
    test_formats,
    test_pictures,
    test_spans,
    test_swe_agent,
)

SHAPES = {
    **test_formats.SHAPES,
    "approvals": [*test_approvals.VERCEL_APPROVED, *test_approvals.MCP_APPROVED],
    "autogen summaries": [test_autogen.SUMMARY, test_autogen.HANDOFF],
    "claude code": test_claude_code.LOG,
    "codex stream": test_codex.STREAM,
    "codex rollout": test_codex.ROLLOUT,
    "mini-swe-agent": test_swe_agent.MINI,
    "swe-agent": test_swe_agent.TRAJECTORY,
    "pictures": [{"role": "user", "content": [block for block, _ in test_pictures.BLOCKS.values()]}],
    "otlp": test_spans.GENAI,
    "span events": test_spans.SHAPES["genai events"],
    "flattened attributes": test_spans.OPENINFERENCE[1:3],
}
WORDS = st.sampled_from(
    """role type content parts kind part_kind kwargs data id name text tool_calls invalid_tool_calls function source
    step_id observation results message messages output input status user tool ai constructor request tool-call
    function_call reasoning tool_result image toolCallId arguments payload
    item attributes spanId body extra action""".split()  # noqa: SIM905
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=5),
    max_leaves=15,
)


def render(document):
    """Parse and render everything, as a page would."""
    transcript = parse_transcript(document)
    for message in transcript.messages:
        assert message.parts
        assert 1 <= message.number <= transcript.length
        for part in message.parts:
            values = [part.arguments, part.result and part.result.content] if isinstance(part, Call) else [part.content]
            for value in values:
                assert b"\x00" not in (format_value(value) + as_json(value)).encode()


@settings(derandomize=True, max_examples=200, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(JSON)
def test_any_json_is_parsed_and_left_unchanged(document):
    before = json.dumps(document)
    render(document)
    assert json.dumps(document) == before


def walk(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from walk(value[key])


@pytest.mark.parametrize("shape", SHAPES)
def test_a_wrong_type_anywhere_in_a_known_format_is_tolerated(shape):
    document = copy.deepcopy(SHAPES[shape])
    for parent, key in list(walk(document)):
        original = parent[key]
        for wrong in (None, True, 1.5, "", "\x00\ud800", [], [[1]], {}, {"type": []}):
            parent[key] = wrong
            render(document)
        parent[key] = original


@pytest.mark.parametrize(
    "text", ["[" * 100_000, "[" * 985 + "]" * 985, "[" + "9" * 5000 + "]", "\x1b]" * 50_000], ids=len
)
def test_json_in_a_string_may_exceed_pythons_limits(text):
    render(text)
    render([text])
    render([{"type": "function_call", "name": "f", "arguments": text}, {"role": "tool", "content": text}])
