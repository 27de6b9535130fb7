from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from escalations.lib.json import codec
from escalations.templatetags import ui

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)
ANY_TEXT = st.text(st.characters(codec=None) | st.sampled_from("<>&\"'\x00\ud800"))
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | ANY_TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(ANY_TEXT, inner),
    max_leaves=15,
)


def text_of(html):
    return LexborHTMLParser(html).text(separator=" ").strip()


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0, "just now"), (-59, "just now"), (-60, "1m ago"), (-7300, "2h ago"), (30, "in under 1m"), (90_000, "in 1d")],
)
def test_a_time_is_shown_relative_to_now(seconds, shown):
    with time_machine.travel(NOON, tick=False):
        assert text_of(ui.ago(NOON + timedelta(seconds=seconds))) == shown


def test_the_exact_time_is_in_the_viewers_zone():
    with timezone.override(ZoneInfo("America/Chicago")):
        assert 'title="2026-07-01 07:00:00 CDT"' in ui.ago(NOON)


@pytest.mark.parametrize(
    ("length", "shown"),
    [(0, "0s"), (0.644, "644ms"), (59.6, "1m"), (3601, "1h"), (3900, "1h 5m"), (timedelta(hours=49), "2d 1h")],
)
def test_a_duration_shows_its_two_largest_units(length, shown):
    assert ui.duration(length) == shown


@pytest.mark.parametrize(("dollars", "shown"), [(0, "$0.00"), (0.0042, "$0.0042"), (1234.5, "$1,234.50"), (None, "–")])
def test_money_keeps_fractions_of_a_cent(dollars, shown):
    assert ui.money(dollars) == shown


def test_clipped_text_can_always_be_encoded():
    assert ui.clip("a\x00b\ud800cdef", 6) == "a\ufffdb\ufffdc…"


def test_a_value_reads_as_it_was_sent():
    value = codec.loads('{"id": 3544790567247868102, "price": 19.90, "code": "007", "none": "", "off": false}')
    assert text_of(ui.readable(value)) == 'id 3544790567247868102 price 19.90 code "007" none "" off false'


@pytest.mark.parametrize(
    ("value", "notice"),
    [
        ("<" * 1_000_000, "characters not shown"),
        (list(range(100_000)), "more"),
        ({str(key): "x" * 9000 for key in range(300)}, "more"),
        (codec.loads("[" * 90 + "1" + "]" * 90), "nested too deeply"),
    ],
    ids=["long", "many", "wide", "deep"],
)
def test_a_huge_value_is_bounded_and_says_so(value, notice):
    html = ui.readable(value)
    assert len(html) < 45_000
    assert notice in html


@settings(derandomize=True, max_examples=60, deadline=None)
@given(ANY_JSON)
def test_any_value_stays_text(value):
    sent = ui.readable(value).encode()
    assert b"\x00" not in sent
    tags = {node.tag for node in LexborHTMLParser(sent).css("body *")}
    assert tags <= {"dl", "dt", "dd", "ul", "li", "span", "details", "summary"}
