"""A schedule as a calendar, and as an iCal feed."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

from icalendar import Calendar, Event

from escalations.oncall.rotations import Gap, Rotation, Shift

WEEKS = 4


@dataclass(frozen=True)
class Day:
    start: datetime
    periods: list[Shift | Gap]


def parse_day(text: str, default: date) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        return default
    return day if 2000 <= day.year < 2100 else default


def week_start(day: date) -> date:
    return day - timedelta(days=day.weekday())


def days_from(rotation: Rotation, monday: date, zone: tzinfo) -> list[Day]:
    first = datetime.combine(monday, time(), zone)
    starts = [first + timedelta(days=offset) for offset in range(WEEKS * 7)]
    return [Day(start, rotation.timeline(start, start + timedelta(days=1))) for start in starts]


def ical_feed(name: str, periods: Iterable[Shift | Gap], *, uid: str, url: str, now: datetime) -> bytes:
    calendar = Calendar()
    calendar.add("prodid", "-//Agency//On-call//EN")
    calendar.add("version", "2.0")
    calendar.add("x-wr-calname", f"On call: {name}")
    calendar.add("refresh-interval", timedelta(hours=1), parameters={"VALUE": "DURATION"})
    for period in periods:
        if period.start.replace(microsecond=0) == period.end.replace(microsecond=0):
            continue  # iCal counts whole seconds, so it would be empty and share the next event's UID.
        event = Event()
        event.add("uid", f"{uid}-{period.start:%Y%m%dT%H%M%SZ}@agency")
        event.add("dtstamp", now)
        event.add("dtstart", period.start)
        event.add("dtend", period.end)
        event.add("summary", _summary(period, name))
        event.add("url", url)
        event.add("transp", "TRANSPARENT")  # Being on call doesn't make someone busy.
        calendar.add_component(event)
    return bytes(calendar.to_ical())


def _summary(period: Shift | Gap, name: str) -> str:
    if isinstance(period, Gap):
        return f"Nobody on call: {name}"
    return f"{period.person.username} on call: {name}" + (" (override)" if period.is_override else "")
