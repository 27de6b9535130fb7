from itertools import product

from escalations.transcripts import parse_transcript

CALL = {"id": "a", "function": {"name": "read", "arguments": "{}"}}
ABSENT = object()


def test_a_plain_message_parses_the_same_with_a_key_that_means_nothing():
    """Without that key, it takes the parser's short path."""
    values = {
        "role": ["tool", "assistant", "user", "system", "Human", "", [], None, ABSENT],
        "content": ["Error: no", "", "<think>a</think>b", [{"type": "tool_use", "id": "a", "name": "x"}], 0, ABSENT],
        "tool_calls": [[CALL], CALL, ["odd"], [], None, ABSENT],
        "tool_call_id": ["a", "", 7, ABSENT],
    }
    for combination in product(*values.values()):
        plain = {key: value for key, value in zip(values, combination, strict=True) if value is not ABSENT}
        short, long = (
            repr(parse_transcript([{"role": "assistant", "tool_calls": [CALL]}, {"role": "x"} | plain | extra]))
            for extra in ({}, {"unused": 1})
        )
        assert short == long.replace(", 'unused': 1", "")
