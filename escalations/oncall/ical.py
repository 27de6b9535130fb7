"""Shifts as a feed that calendar programs subscribe to."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from icalendar import Calendar, Event

from escalations.oncall.rotations import Shift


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
