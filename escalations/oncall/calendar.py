"""A schedule as a calendar in its own time zone, and as an iCal feed."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from icalendar import Calendar, Event

from escalations.oncall.rotations import Rotation, Shift

WEEKS = 4


@dataclass(frozen=True)
class Day:
    start: datetime
    shifts: list[Shift]


def parse_day(text: str, default: date) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return default
    return day if 2000 <= day.year < 2100 else default


def week_start(day: date) -> date:
    return day - timedelta(days=day.weekday())


def days_from(rotation: Rotation, monday: date) -> list[Day]:
    first = datetime.combine(monday, time(), rotation.zone)
    starts = [first + timedelta(days=offset) for offset in range(WEEKS * 7)]
    return [Day(start, rotation.shifts(start, start + timedelta(days=1))) for start in starts]


def ical_feed(name: str, shifts: Iterable[Shift], *, uid: str, url: str, now: datetime) -> bytes:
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
        event.add("summary", f"{shift.person.username} on call: {name}" + (" (override)" if shift.is_override else ""))
        event.add("url", url)
        event.add("transp", "TRANSPARENT")  # Being on call doesn't make someone busy.
        calendar.add_component(event)
    return bytes(calendar.to_ical())
