"""A brief's values keep their types."""

import json
import pickle
from collections import namedtuple
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from uuid import UUID

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agency_client import Aborted, Decision, Refused, Stopped, current_attempt
from agency_client._json import dumps, encode, restore
from agency_client.testing import FakeAgency


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Customer(pydantic.BaseModel):
    name: str
    since: date = date(2020, 1, 1)


@dataclass(frozen=True, slots=True)
class Job:
    task: str
    customer: Customer | None = None
    tags: list[str] = field(default_factory=list)


Point = namedtuple("Point", "x y")


def resubmitted(brief, patch):
    return FakeAgency([Decision.resubmit(patch=patch)]).escalate(brief).wait().brief


@pytest.mark.parametrize(
    ("value", "sent", "edit", "edited"),
    [
        (
            datetime(2026, 1, 2, tzinfo=UTC),
            "2026-01-02T00:00:00+00:00",
            "2027-01-01T00:00Z",
            datetime(2027, 1, 1, tzinfo=UTC),
        ),
        (Decimal("19.90"), "19.90", 5, Decimal(5)),
        (Decimal("19.90"), "19.90", "plenty", "plenty"),
        (timedelta(minutes=1), 60.0, 5, timedelta(seconds=5)),
        (UUID(int=1), str(UUID(int=1)), str(UUID(int=2)), UUID(int=2)),
        (Path("a.csv"), "a.csv", "b.csv", Path("b.csv")),
        (Colour.RED, "red", "blue", Colour.BLUE),
        (b"text", "text", "other", b"other"),
        (b"\xff", "/w==", "/g==", b"\xfe"),
        ((1, 2), [1, 2], [3], (3,)),
        (Point(1, 2), [1, 2], [3, 4], Point(3, 4)),
        ({"b", "a"}, ["a", "b"], ["c"], {"c"}),
        ({1: Decimal(1)}, {"1": "1"}, {"1": "2"}, {1: Decimal(2)}),
        ([Decimal(1)], ["1"], ["2", "1"], [Decimal(2), Decimal(1)]),
        (Customer(name="A"), {"name": "A", "since": "2020-01-01"}, {"name": "B"}, Customer(name="B")),
        (float("inf"), None, 3, 3),
        (1, 1, True, True),
        pytest.param(2**20_000, hex(2**20_000), 3, 3, id="huge"),
    ],
)
def test_a_value_keeps_its_type_whether_or_not_it_is_edited(value, sent, edit, edited):
    brief = {"task": "x", "value": value}
    assert encode(brief)["value"] == sent
    assert resubmitted(brief, {"task": "y"}) == {"task": "y", "value": value}
    back = resubmitted(brief, {"value": edit})["value"]
    assert (back, type(back)) == (edited, type(edited))


def test_a_frozen_dataclass_takes_edits_drops_unknown_keys_and_defaults_removed_ones():
    job = Job("x", Customer(name="A"), ["old"])
    assert resubmitted(job, {"customer": {"name": "B"}, "tags": None, "extra": 1}) == Job("x", Customer(name="B"))
    assert job == Job("x", Customer(name="A"), ["old"])


def test_pydantic_and_string_briefs_keep_their_types():
    class Brief(pydantic.BaseModel):
        task: str

    assert resubmitted(Brief(task="x"), {"task": "y"}) == Brief(task="y")
    assert resubmitted("x", {"task": "y"}) == "y"


def test_a_dataclass_whose_context_is_text_keeps_it_as_text():
    @dataclass
    class Brief:
        task: str
        context: str

    seen = []

    def work(brief):
        seen.append((brief.context, current_attempt().message))
        return {"status": "done" if len(seen) == 3 else "failed"}

    FakeAgency([Decision.resubmit(message="Again")], verdicts=["retry"]).run(Brief("x", "notes"), work)
    assert seen == [("notes", None), ("notes", None), ("notes", "Again")]


def test_cycles_depth_and_broken_objects_lose_no_report():
    class Broken:
        def __str__(self):
            raise RuntimeError

    cycle = {}
    deep = []
    cycle["self"] = cycle
    for _ in range(5000):
        deep = [deep]
    agency = FakeAgency()
    agency.escalate("x", result={"cycle": cycle, "deep": deep, "broken": Broken(), "plain": object()})
    result = agency.reports[0]["result"]
    assert result["cycle"] == {"self": "<circular reference>"}
    assert (result["broken"], result["plain"]) == ("<Broken>", "<object>")
    assert json.dumps(result["deep"]).count("[") < 100


@pytest.mark.parametrize(
    ("brief", "error"),
    [
        (None, TypeError),
        (["x"], TypeError),
        ({"title": "x"}, ValueError),
        ({"task": "x", "brief_id": "a\nb"}, ValueError),
    ],
)
def test_a_bad_brief_is_refused_before_any_work(brief, error):
    with pytest.raises(error, match=r"A brief|A task's id"):
        FakeAgency().run(brief, pytest.fail)


def test_a_lone_surrogate_is_escaped():
    assert json.loads(dumps({"a": "é\ud83d\x00"})) == {"a": "é\ud83d\x00"}


documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(documents, documents)
def test_plain_json_comes_back_exactly_as_the_server_sent_it(edited, original):
    assert json.dumps(restore(edited, original)) == json.dumps(edited)


@pytest.mark.parametrize("error", [Aborted(Decision.abort("No")), Stopped("Going down", "x"), Refused("No", 401, {})])
def test_exceptions_can_be_pickled(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
