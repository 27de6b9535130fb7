import pytest

from tests.support.callers import FAILURE
from tests.support.documents import pointers

ROWS = {"type": "object", "properties": {"rows": {"type": "integer"}}, "required": ["rows"]}


def resolve(operator, escalation, **decision):
    return operator.post(f"/escalations/{escalation['id']}/decision", {"action": "resolve", **decision})


def test_a_resolve_needs_a_result_that_meets_the_schema(agent, operator):
    escalation = agent.escalate(result_schema=ROWS)
    assert pointers(resolve(operator, escalation, message="Done")) == ["/result"]
    assert pointers(resolve(operator, escalation, result={"rows": "3"})) == ["/result/rows"]
    assert resolve(operator, escalation, result={"rows": 3}).status_code == 201


def test_a_schema_may_allow_null(agent, operator):
    assert resolve(operator, agent.escalate(result_schema={"type": "null"}), result=None).status_code == 201


def test_references_within_the_schema_work(agent, operator):
    escalation = agent.escalate(result_schema={"$defs": {"rows": ROWS}, "items": {"$ref": "#/$defs/rows"}})
    assert pointers(resolve(operator, escalation, result=[{"rows": 1}, {}])) == ["/result/1"]


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("integer", "JSON Schema"),
        ({"type": "whole"}, "not a valid"),
        ({"pattern": "("}, "not a valid"),
        ({"properties": {"a": {"pattern": r"\p{L}"}}}, "is not a 'regex'"),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "required": "a"}, "'a' is not of type 'array'"),
        ({"$ref": "file:///schemas/a.json"}, "remote"),
        ({"$schema": []}, "result_schema"),
        ({"properties": {"a": {"$ref": "https://schemas.invalid/a.json"}}}, "remote"),
        ({"$ref": "#/$defs/missing"}, "points outside"),
        ({"$ref": "#"}, "without end"),
        ({"description": "x" * 100_000}, "100,000"),
    ],
)
def test_an_unusable_schema_is_refused_at_filing(agent, schema, cause):
    response = agent.post("/escalations", FAILURE | {"result_schema": schema})
    assert pointers(response) == ["/result_schema"]
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": r"^(?=.*\d)(?!x)(?P<first>\w).*(?P=first)\Z"}, "a1a", "aba"),
        ({"$schema": "http://json-schema.org/draft-03/schema#", "divisibleBy": 2}, 4, 3),
        ({"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]}, ["a"], [1]),
        ({"$schema": "https://schemas.invalid/unknown", "type": "string"}, "a", 1),
        ({"properties": {"\ud800": True}, "type": "object"}, {}, 1),
    ],
)
def test_python_patterns_and_other_drafts_work(agent, operator, schema, good, bad):
    escalation = agent.escalate(result_schema=schema)
    assert resolve(operator, escalation, result=bad).status_code == 422
    assert resolve(operator, escalation, result=good).status_code == 201


def test_a_schema_that_fails_on_a_result_says_why(agent, operator):
    schema = {"$schema": "http://json-schema.org/draft-04/schema#", "patternProperties": {"(": {}}}
    refused = resolve(operator, agent.escalate(result_schema=schema), result={"a": 1})
    assert "can't be applied: missing )" in refused.json()["detail"]


def test_a_check_that_fills_memory_is_stopped(agent, operator):
    # Each alternative's error quotes the whole result.
    escalation = agent.escalate(result_schema={"anyOf": [{"type": "null"}] * 2_000})
    assert "too much time or memory" in resolve(operator, escalation, result="x" * 1_000_000).json()["detail"]


@pytest.mark.usefixtures("short_schema_checks")
def test_catastrophic_backtracking_is_stopped(agent, operator):
    refused = resolve(operator, agent.escalate(result_schema={"pattern": "^(a+)+$"}), result="a" * 64 + "!")
    assert "too much time" in refused.json()["detail"]


@pytest.mark.usefixtures("short_schema_checks")
def test_references_that_multiply_are_stopped(agent):
    levels = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 9} for n in range(30)} | {"d30": {}}
    refused = agent.post("/escalations", FAILURE | {"result_schema": {"$defs": levels, "$ref": "#/$defs/d0"}})
    assert "too much time" in refused.json()["detail"]
