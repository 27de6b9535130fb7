"""A schedule laid out as weeks of days, in its own time zone."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from icalendar import Calendar, Event

from escalations.models import User
from escalations.oncall.rotations import Rotation, Shift

WEEKS = 4


@dataclass(frozen=True)
class Entry:
    shift: Shift[User]
    begins: str  # Empty when it carries on from the day before.


@dataclass(frozen=True)
class Day:
    date: date
    entries: list[Entry]


def first_monday(asked: str, today: date) -> date:
    try:
        day = date.fromisoformat(asked)
    except ValueError:
        day = today
    day = day if 2000 <= day.year < 2100 else today
    return day - timedelta(days=day.weekday())


def days_from(rotation: Rotation[User], monday: date) -> list[Day]:
    return [_day(rotation, monday + timedelta(days=offset)) for offset in range(WEEKS * 7)]


def _day(rotation: Rotation[User], day: date) -> Day:
    start, end = (datetime.combine(each, time(), rotation.zone).astimezone(UTC) for each in (day, day + timedelta(1)))
    entries = [
        Entry(shift, f"{shift.start.astimezone(rotation.zone):%H:%M}" if shift.start >= start else "")
        for shift in rotation.shifts(start, end)
    ]
    return Day(day, entries)


def feed(name: str, shifts: Iterable[Shift[str]], *, uid: str, url: str, now: datetime) -> bytes:
    calendar = Calendar()
    calendar.add("prodid", "-//Agency//On-call//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", f"On call: {name}")
    calendar.add("refresh-interval", timedelta(hours=1), parameters={"VALUE": "DURATION"})
    for shift in shifts:
        event = Event()
        event.add("uid", f"{uid}-{shift.start:%Y%m%dT%H%M%SZ}@agency")
        event.add("dtstamp", now)
        event.add("dtstart", shift.start)
        event.add("dtend", shift.end)
        event.add("summary", f"{shift.person} on call: {name}" + (" (override)" if shift.is_override else ""))
        event.add("url", url)
        event.add("transp", "TRANSPARENT")  # Being on call doesn't make someone busy.
        calendar.add_component(event)
    return bytes(calendar.to_ical())
