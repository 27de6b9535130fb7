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


def test_catastrophic_backtracking_is_stopped(agent, operator):
    refused = resolve(operator, agent.escalate(result_schema={"pattern": "^(a+)+$"}), result="a" * 64 + "!")
    assert "too much time" in refused.json()["detail"]


def test_references_that_multiply_are_stopped(agent):
    levels = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 9} for n in range(30)} | {"d30": {}}
    refused = agent.post("/escalations", FAILURE | {"result_schema": {"$defs": levels, "$ref": "#/$defs/d0"}})
    assert "too much time" in refused.json()["detail"]
