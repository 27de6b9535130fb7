"""The resolve form that is built from an agent's result schema."""

import datetime as dt
import enum
import json
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, Field, SecretStr

from tests.support.callers import case_path, html
from tests.support.decision_forms import decided, form_on, open_form, send
from tests.support.desk import words
from tests.support.documents import SECRET


class Ledger(enum.StrEnum):
    EU = "EU"
    US = "US"


class Refund(BaseModel):
    due: dt.date
    approver: str | None
    ledger: Ledger = Ledger.EU
    rows: int = Field(10, ge=1)
    notify: bool = False
    paid_at: dt.datetime | None = None
    kind: Literal["refund"] = "refund"
    amount: Decimal = Decimal("1.10")
    mirrors: list[Ledger] = [Ledger.US]
    pin: SecretStr = SecretStr("1234")


class Card(BaseModel):
    method: Literal["card"]
    expires: dt.date


class Transfer(BaseModel):
    method: Literal["transfer"]
    iban: str


class Options(BaseModel):
    retries: int = 3


class Payments(BaseModel):
    payments: list[Card | Transfer]
    options: Options
    checked: dt.date | None = None
    password: str = "hunter2"


# From zod 4's toJSONSchema, with the date's pattern shortened.
ZOD_4 = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {
        "due": {"type": "string", "format": "date", "pattern": r"^\d{4}-\d\d-\d\d$"},
        "rows": {"default": 10, "type": "integer", "exclusiveMinimum": 0, "maximum": 9007199254740991},
        "ledger": {"anyOf": [{"type": "string", "enum": ["EU", "US"]}, {"type": "null"}]},
        "remark": {"description": "Why", "type": ["string", "null"]},
        "kind": {"type": "string", "const": "refund"},
        "tier": {"anyOf": [{"type": "number", "const": 1}, {"type": "number", "const": 2}]},
    },
    "required": ["due", "rows", "ledger", "remark", "kind", "tier"],
    "additionalProperties": False,
}
# From zod-to-json-schema, given a name and a type that is used twice.
ZOD_3 = {
    "$ref": "#/definitions/Answer",
    "definitions": {
        "Answer": {
            "type": "object",
            "properties": {
                "due": {"type": "string", "format": "date"},
                "again": {"$ref": "#/definitions/Answer/properties/due"},
            },
            "required": ["due", "again"],
            "additionalProperties": False,
        }
    },
    "$schema": "http://json-schema.org/draft-07/schema#",
}


@pytest.fixture
def ask(agent):
    return lambda schema: agent.escalate(kind="question", result_schema=schema)


@pytest.fixture
def answer(agent, operator):
    def answer(escalation, typed):
        response = send(operator, escalation, "resolve", **typed)
        assert response.status_code == 302, errors_in(response)
        return decided(agent, escalation)["result"]

    return answer


@pytest.fixture
def refused(operator):
    def refused(escalation, typed):
        response = send(operator, escalation, "resolve", **typed)
        assert response.status_code == 422
        return errors_in(response)

    return refused


def errors_in(response):
    """Each field's errors by its name, and those above the form under None."""
    form = form_on(html(response), "resolve")
    found = {
        node.id.removeprefix("resolve-").removesuffix("_error"): [words(item) for item in node.css("li")]
        for node in form.css("[id$=_error]")
    }
    return found | ({None: [words(banner) for banner in banners]} if (banners := form.css(".banner")) else {})


def one_property(schema):
    return {"type": "object", "properties": {"value": schema}}


def test_a_pydantic_model_shows_and_sends_its_defaults_apart_from_a_secret(ask, answer):
    assert answer(ask(Refund.model_json_schema()), {"result-0": "2026-03-31", "result-1-as": "null"}) == {
        "due": "2026-03-31", "approver": None, "ledger": "EU", "rows": 10, "notify": False, "paid_at": None,
        "kind": "refund", "amount": "1.10", "mirrors": ["US"],
    }  # fmt: skip


def test_every_error_of_a_pydantic_model_is_beside_its_field_at_once(ask, refused):
    typed = {"result-0": "next tuesday", "result-3": "ten", "result-5": "2026-03-31 14:30", "result-8": "EU\nMars"}
    assert refused(ask(Refund.model_json_schema()), typed) == {
        "result-0": ["Must be a date, such as 2026-03-31."],
        "result-1": ["This is required."],
        "result-3": ["Enter a number such as 1250 or 19.90, without separators or units."],
        "result-5": ["Must be a date and time with a time zone, such as 2026-03-31T14:30:00Z."],
        "result-8": ['Item 2: Must be "EU" or "US".'],
    }


def test_a_zod_4_schema_becomes_a_form(ask, answer, refused):
    escalation = ask(ZOD_4)
    typed = {"result-0": "2026-03-31 ", "result-2": "null", "result-3-as": '""', "result-5": "2"}
    assert refused(escalation, typed | {"result-0": "soon"}) == {"result-0": ["Must be a date, such as 2026-03-31."]}
    assert answer(escalation, typed) == {
        "due": "2026-03-31", "rows": 10, "ledger": None, "remark": "", "kind": "refund", "tier": 2
    }  # fmt: skip


def test_a_zod_3_schema_becomes_a_form(ask, refused):
    typed = {"result-0": "2026-03-31", "result-1": "2026-02-30"}
    assert refused(ask(ZOD_3), typed) == {"result-1": ["Must be a date, such as 2026-03-31."]}


def test_a_released_page_that_showed_the_schema_as_json_can_still_be_sent(agent, operator, ask):
    escalation = ask(ZOD_3)
    result = {"due": "2026-03-31", "again": "2026-04-01"}
    operator.pages.post(f"{case_path(escalation)}decide/", {"action": "resolve", "result": json.dumps(result)})
    assert decided(agent, escalation)["result"] == result


@pytest.mark.parametrize(
    ("kind", "typed", "mode", "result"),
    [
        ("string", "", "absent", {}),
        ("string", "", "null", {"value": None}),
        ("string", "", '""', {"value": ""}),
        ("string", "null", "null", {"value": "null"}),
        ("string", "", [], {}),
        ("integer", "", "null", {"value": None}),
        ("integer", "0", "null", {"value": 0}),
        ("array", "", "[]", {"value": []}),
        ("array", "", "null", {"value": None}),
        ("boolean", "null", [], {"value": None}),
    ],
)
def test_null_is_distinct_from_empty_and_from_left_out(ask, answer, kind, typed, mode, result):
    schema = one_property({"type": [kind, "null"], "items": {"type": "string"}, "default": None})
    assert answer(ask(schema), {"result-0": typed, "result-0-as": mode}) == result


@pytest.mark.parametrize(
    ("schema", "typed"),
    [
        ({"type": ["string", "null"]}, {"result-as": "null"}),
        (one_property({"type": "string"}) | {"type": ["object", "null"]}, {"result": "null"}),
    ],
)
def test_the_whole_result_can_be_null(ask, answer, schema, typed):
    assert answer(ask(schema), typed) is None


@pytest.mark.parametrize("schema", [{"type": "string"}, {"type": ["string", "null"], "enum": ["a"]}])
def test_null_is_not_offered_where_the_schema_forbids_it(operator, ask, schema):
    assert operator.page(case_path(ask(one_property(schema)))).css("option[value=null]") == []


def test_a_released_page_that_had_a_text_field_for_a_constant_can_still_be_sent(ask, answer):
    schema = one_property({"type": "string", "const": "refund"})
    assert answer(ask(schema), {"result-0": "refund"}) == {"value": "refund"}


def test_a_cleared_default_is_left_out(ask, answer):
    assert answer(ask(one_property({"type": "integer", "default": 3})), {"result-0": ""}) == {}


def test_a_default_that_holds_a_secret_is_neither_shown_nor_sent(operator, ask, answer):
    defaults = {"remark": f"use {SECRET}", "password": "hunter2", "copied": "[REDACTED]"}
    escalation = ask({"properties": {key: {"type": "string", "default": value} for key, value in defaults.items()}})
    page = operator.pages.get(case_path(escalation)).text
    assert (SECRET in page, "hunter2" in page, page.count("Its default is a secret")) == (False, False, 3)
    assert answer(escalation, {}) == {}


def test_an_earlier_result_replaces_the_defaults_with_its_nulls_and_omissions(operator, ask, answer):
    schema = {"properties": {key: {"type": ["string", "null"], "default": "usual"} for key in "abc"}}
    earlier, escalation = ask(schema), ask(schema)
    operator.decide(earlier, "resolve", result={"a": None, "b": ""})
    shown = open_form(operator, escalation, "resolve", **{"from": earlier["id"]})
    del shown["action"]
    assert answer(escalation, shown) == {"a": None, "b": ""}


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", ["2028-02-29"], ["next tuesday", "2026-02-29", "20260331"]),
        ("date-time", ["2026-03-31t14:30:00.5+02:00"], ["2026-03-31", "2026-03-31T14:30:00", "2026-03-31T24:00:00Z"]),
        ("time", ["14:30:00", "14:30:00.25Z"], ["noon", "25:00:00", "14:30", "14:30:00+25:00"]),
        ("duration", ["P3D", "PT1H30M"], ["3 days", "P", "P1DT"]),
        ("email", ["a.b+c@example.com"], ["@", "ask bob@example.com"]),
        ("hostname", ["db", "db-1.example.com"], ["a b", "-a.com", "a..b"]),
        ("uri", ["http://db/a%20b?c=1", "urn:isbn:1", "s3://b/k"], ["example.com", "https://", "see: it", "http://a:b"]),
        ("uuid", ["3F2B8C1E-7A45-1D09-9C6E-51B0D2A7E834"], ["12", "3f2b8c1e7a454d099c6e51b0d2a7e834"]),
        ("uuid4", ["3f2b8c1e-7a45-4d09-9c6e-51b0d2a7e834"], ["3f2b8c1e-7a45-1d09-9c6e-51b0d2a7e834"]),
        ("ipv4", ["192.0.2.1"], ["192.0.2.256", "::1"]),
        ("ipv6", ["2001:db8::1"], ["192.0.2.1", "2001:::1"]),
        ("ipvanyaddress", ["192.0.2.1", "2001:db8::1"], ["db"]),
    ],
)  # fmt: skip
def test_a_format_is_checked_on_the_page_but_not_by_the_api(operator, ask, refused, name, good, bad):
    escalation = ask({"type": "array", "items": {"type": "string", "format": name}})
    errors = refused(escalation, {"result": "\n".join(bad + good)})["result"]
    assert [error.split(":")[0] for error in errors] == [f"Item {number + 1}" for number in range(len(bad))]
    assert operator.decide(escalation, "resolve", result=bad)["result"] == bad


def test_an_unknown_format_accepts_any_text(ask, answer):
    assert answer(ask({"type": "string", "format": "cuid"}), {"result": "anything"}) == "anything"


@pytest.mark.parametrize(
    ("schema", "typed", "error"),
    [
        ({"type": "integer"}, "", "This is required."),
        ({"type": "integer"}, "1.5", "Must be a whole number."),
        ({"type": "number"}, "1e400", "The number 1e400 is too large. The limit is about 1.8e308."),
        ({"type": "number", "exclusiveMinimum": 0}, "0", "Must be more than 0."),
        ({"anyOf": [{"type": "integer", "maximum": 5}, {"type": "null"}]}, "6", "Must be at most 5."),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "0.5", "Must be a whole number or null."),
        ({"type": "string", "maxLength": 1}, "ab", "Must have at most 1 character."),
        ({"type": "string", "pattern": "^INV-\\d+$"}, "7", "Must match the pattern ^INV-\\d+$"),
        ({"type": "array", "items": {"type": "string"}, "minItems": 2}, "a", "Must have at least 2 items."),
        ({"uniqueItems": True}, "[1, 1]", "Must not have the same item twice."),
        ({"enum": [SECRET, 1]}, "2", 'Must be "[REDACTED]" or 1.'),
        ({"type": "object", "additionalProperties": False}, '{"a": 1}', "a: The agent's schema has no such field."),
        ({"type": "object", "dependentRequired": {"a": ["b"]}}, '{"a": 1}', "b: This is required."),
        ({"anyOf": [False, {"minItems": 1}]}, "[]", "Doesn't match any of the forms that the agent's schema allows."),
        (False, "1", "The agent's schema doesn't allow this value."),
    ],
)  # fmt: skip
def test_an_error_is_in_plain_words(ask, refused, schema, typed, error):
    assert refused(ask(schema), {"result": typed}) == {"result": [error]}


def test_an_error_of_no_one_field_is_above_the_form(ask, refused):
    schema = one_property({"type": "string"}) | {"minProperties": 1}
    assert refused(ask(schema), {}) == {None: ["Must have at least 1 field."]}


def test_the_json_field_starts_from_the_defaults_and_says_how_to_write_a_format(operator, ask):
    escalation = ask(Payments.model_json_schema())
    assert json.loads(open_form(operator, escalation, "resolve")["result"]) == {
        "options": {"retries": 3},
        "checked": None,
    }
    assert "a date like 2026-03-31" in operator.page(case_path(escalation)).css_first("#resolve-result_helptext").text()


def test_the_json_field_checks_formats_and_names_the_path_of_each_error(ask, refused):
    payments = [{"method": "card", "expires": "soon"}, {"method": "transfer"}, {"method": "cash"}, 7]
    assert refused(ask(Payments.model_json_schema()), {"result": json.dumps({"payments": payments})})["result"] == [
        "payments[0].expires: Must be a date, such as 2026-03-31.",
        "payments[1].iban: This is required.",
        'payments[2].method: Must be "card" or "transfer".',
        "payments[3]: Must be an object.",
        "options: This is required.",
    ]


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/unchecked", "unchecked": {"properties": {"a": {"type": "string"}}, "required": [[]]}},
        {"properties": {"a": {"$ref": "#/properties/a"}}, "required": ["a"]},
        {"properties": {"\x00\ud800": {"type": "string", "default": "\ud800"}}, "required": ["\x00\ud800"]},
        {"properties": {"a": {"type": "integer", "default": "many"}, "b": {"enum": []}}, "required": ["b"]},
        {"properties": {"a": {"type": "array", "items": True}}, "required": ["a", "\ud800"]},
        {"$schema": "http://json-schema.org/draft-03/schema#", "properties": {"a": {"required": True}}},
    ],
    ids=["malformed", "loop", "odd text", "odd default", "unlisted key", "draft 3"],
)
def test_an_odd_schema_gets_a_form_and_an_error(ask, refused, schema):
    assert refused(ask(schema), {})


@pytest.mark.usefixtures("short_schema_checks")
def test_a_pattern_that_backtracks_is_stopped(ask, refused):
    [error] = refused(ask({"type": "string", "pattern": "^(a+)+$"}), {"result": "a" * 60 + "b"})["result"]
    assert "too much time" in error


def test_a_schema_that_refers_to_itself_gets_the_json_field(ask, answer):
    schema = {"type": "object", "properties": {"next": {"anyOf": [{"$ref": "#"}, {"type": "null"}], "default": None}}}
    assert answer(ask(schema), {}) == {"next": None}
