from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from escalations.oncall.rotations import Rotation, Shift

CHICAGO = ZoneInfo("America/Chicago")
SUNDAYS = Rotation("abc", 7, date(2026, 1, 4), time(9), CHICAGO)


def chicago(*parts):
    return datetime(2026, *parts, tzinfo=CHICAGO)


@pytest.mark.parametrize(("day", "hours"), [((3, 8), 167), ((11, 1), 169)])
def test_a_weekly_rotation_has_exactly_one_person_at_every_minute_of_a_clock_change(day, hours):
    handover = chicago(*day, 9).astimezone(UTC)
    before, after = SUNDAYS.shifts(handover - timedelta(days=1), handover + timedelta(days=1))
    assert before.end == after.start == handover
    assert before.end - before.start == timedelta(hours=hours)
    assert before.person != after.person
    for minute in range(-24 * 60, 24 * 60):
        assert SUNDAYS.on_call(handover + timedelta(minutes=minute)) == (before if minute < 0 else after).person


def test_a_handover_at_a_skipped_time_moves_forward_with_the_clocks():
    rotation = Rotation("ab", 1, date(2026, 3, 7), time(2, 30), CHICAGO)
    assert [rotation.on_call(chicago(3, 8, 3, minute)) for minute in (29, 30)] == ["a", "b"]


def test_a_handover_at_a_repeated_time_happens_once():
    rotation = Rotation("ab", 1, date(2026, 10, 31), time(1, 30), CHICAGO)
    moments = [chicago(11, 1, 1, 29), chicago(11, 1, 1, 30), chicago(11, 1, 1, 10).replace(fold=1)]
    assert [rotation.on_call(moment) for moment in moments] == ["a", "b", "b"]


def test_nobody_is_on_call_before_the_first_handover_or_in_an_empty_rotation():
    assert SUNDAYS.on_call(chicago(1, 4, 8, 59)) is None
    assert Rotation("", 7, date(2026, 1, 4), time(9), CHICAGO).on_call(chicago(6, 1)) is None


def test_overrides_cut_a_turn_and_the_later_one_wins():
    overrides = [Shift("x", chicago(1, 5), chicago(1, 8)), Shift("y", chicago(1, 6), chicago(1, 7))]
    rotation = Rotation("ab", 7, date(2026, 1, 4), time(9), CHICAGO, overrides)
    assert "".join(shift.person for shift in rotation.shifts(chicago(1, 4), chicago(1, 12))) == "axyxab"


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    zone=st.sampled_from(["America/Chicago", "Australia/Lord_Howe", "Pacific/Apia", "America/Sao_Paulo", "UTC"]),
    days=st.sampled_from([1, 7]),
    handover=st.times(),
    offset=st.integers(2, 700),
    covers=st.lists(st.tuples(st.integers(-50, 1000), st.integers(1, 300)), max_size=4),
)
def test_shifts_leave_no_gap_and_never_overlap(zone, days, handover, offset, covers):
    start = datetime(2011, 1, 1, tzinfo=UTC) + timedelta(days=offset)
    end = start + timedelta(days=60)
    overrides = [Shift("x", start + timedelta(hours=at), start + timedelta(hours=at + length)) for at, length in covers]
    rotation = Rotation("abc", days, date(2010, 12, 1), handover, ZoneInfo(zone), overrides)
    shifts = rotation.shifts(start, end)
    assert shifts[0].start <= start
    assert shifts[-1].end >= end
    assert all(one.start < one.end == following.start for one, following in pairwise(shifts))
    assert all(rotation.on_call(shift.start) == shift.person for shift in shifts)
