"""Helpers that read and submit the pages of schedules and policies."""

from django.test import Client
from icalendar import Calendar

MEMBERS = "/settings/default/members/"
POLICIES = "/settings/default/policies/"
SCHEDULES = "/settings/default/schedules/"


def words(page, selector="main"):
    return " ".join(page.css_first(selector).text().split())


def submit(member, page, selector="main form.stack", **changes):
    """Post a form with the values that the page shows, as a browser would."""
    form = page.css_first(selector)
    fields = {}
    for field in form.css("input:not([type=checkbox]), input[checked]"):
        fields.setdefault(field.attributes["name"], []).append(field.attributes.get("value") or "")
    for field in form.css("select"):
        option = field.css_first("[selected]") or field.css_first("option")
        fields[field.attributes["name"]] = option.attributes["value"] or ""
    return member.pages.post(form.attributes["action"].partition("#")[0], fields | changes)


def add_override(member, schedule, person, start, end):
    """Add an override whose times are in the schedule's zone."""
    response = member.pages.post(schedule.get_absolute_url(), {"person": person.record.pk, "start": start, "end": end})
    assert response.status_code == 302, response.text


def feed(member, schedule):
    """Each event of the iCal feed, as its day of the month, its start in UTC and its person."""
    link = member.page(schedule.get_absolute_url()).css_first("#whole-feed").text()
    events = Calendar.from_ical(Client().get(link).content).events
    return [f"{event.start:%d %H:%M} {event['summary'].split()[0]}" for event in events]
