import pytest

from escalations.lib.redaction import MASK, redact_schema
from tests.support.callers import case_path


@pytest.mark.parametrize(
    "wrap",
    [
        lambda value: {"properties": {"password": {"type": "string", "default": value}}},
        lambda value: {"properties": {"apiKey": {"const": value}}},
        lambda value: {"properties": {"token": {"examples": [value]}}},
        lambda value: {"properties": {"password": {"anyOf": [{"const": value}, {"type": "null"}]}}},
        lambda value: {"properties": {"credentials": {"properties": {"pin": {"default": value}}}}},
        lambda value: {"properties": {"login": {"format": "password", "default": value}}},
        lambda value: {"$defs": {"default": {"properties": {"password": {"default": value}}}}},
        lambda value: {"properties": {"default": {"properties": {"password": {"default": value}}}}},
        lambda value: {"default": {"user": "app", "password": value}},
    ],
)
@pytest.mark.parametrize("value", ["plain words", 4411])
def test_a_value_that_a_schema_gives_for_a_secret_is_masked(wrap, value):
    schema = wrap(value)
    assert redact_schema(schema) == wrap(MASK)
    assert schema == wrap(value)


@pytest.mark.parametrize(
    "schema",
    [
        True,
        {
            "properties": {"password": {"type": "string", "title": "Password", "default": None}},
            "required": ["password"],
        },
        {"properties": {"password": True, "region": {"default": "eu"}, "max_tokens": {"examples": [100]}}},
        {"properties": {"credentials": {"properties": {"default": {"description": "The usual one"}}}}},
    ],
)
def test_what_only_describes_a_secret_is_kept(schema):
    assert redact_schema(schema) == schema


def test_only_its_own_agent_sees_a_secret_default_in_a_schema(agent, operator):
    login = {"type": "object", "properties": {"password": {"type": "string", "default": "hunter-2"}}}
    schema = {"type": "object", "properties": {"login": login}}
    case = agent.escalate(result_schema=schema)
    page = operator.page(f"{case_path(case)}decide/")
    assert f'"default": "{MASK}"' in page.text()
    assert "hunter-2" not in page.html + operator.get(f"/escalations/{case['id']}").text
    assert agent.read(case)["result_schema"] == schema
