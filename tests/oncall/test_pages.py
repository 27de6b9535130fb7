from datetime import UTC, datetime
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from icalendar import Calendar

from escalations.models import Membership
from escalations.models.oncall import Channel, Policy, Schedule
from tests.oncall.helpers import add_policy, add_schedule, formset_data, step
from tests.support.callers import case_path, html

CHANNELS = "/settings/default/channels/"
POLICIES = "/settings/default/policies/"
SCHEDULES = "/settings/default/schedules/"

pytestmark = pytest.mark.usefixtures("clock")


def words(page, selector="main"):
    return " ".join(page.css_first(selector).text().split())


def test_an_admin_adds_a_webhook_sees_its_secret_once_and_sends_a_test(clock, admin, webhook):
    added = admin.pages.post(CHANNELS, {"kind": "webhook", "target": f" {webhook.url}\n"})
    webhook.secret = html(added).css_first("#secret").text()
    path = Channel.objects.get().get_absolute_url()
    assert webhook.secret not in admin.page(path).html
    admin.pages.post(f"{path}test/")
    assert "Waiting" in words(admin.page(path), "#delivery-log")
    clock.passes()
    assert webhook.take()["type"] == "message.test"
    assert "Sent" in words(admin.page(path), "#delivery-log")


def test_a_failed_test_says_why_and_is_not_repeated(clock, operator):
    path = operator.pages.post("/on-call/me/", {"kind": "email", "target": "me@example.com"}).url
    operator.pages.post(f"{path}test/")
    clock.passes()
    assert "Failed 1 No mail server is set" in words(operator.page(path), "#delivery-log")


def test_the_list_marks_a_channel_whose_latest_attempt_failed(clock, admin, hook):
    for hook.failing, state in [((500, "", {}), "Failing"), (None, "On")]:
        admin.pages.post(f"{hook.channel.get_absolute_url()}test/")
        clock.passes(seconds=1)
        assert words(admin.page(CHANNELS), "td .badge") == state
    assert hook.take()


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ({"kind": "slack", "target": "http://127.0.0.2/"}, "AGENCY_OUTBOUND_ALLOW"),
        ({"kind": "email", "target": "a\0b"}, "Null characters"),
        ({"kind": "webhook", "target": "https://xn--/"}, "Give a whole URL"),
        ({"kind": "pigeon", "target": "loft"}, "Select a valid choice"),
        ({"kind": "email", "target": "a@example.com", "every_event": "on"}, "Only a queue's webhook"),
    ],
)
def test_a_channel_that_cannot_work_is_rejected_with_the_reason(admin, form, reason):
    response = admin.pages.post(CHANNELS, form)
    assert response.status_code == 422
    assert reason in words(html(response))
    assert not Channel.objects.exists()


def test_a_webhook_can_be_renamed_and_set_to_get_every_event(admin, hook):
    admin.pages.post(hook.channel.get_absolute_url(), {"name": "Resumer", "every_event": "on"})
    assert "Resumer Webhook · every event" in words(admin.page(CHANNELS))


def test_the_command_prints_a_webhooks_secret_and_nothing_else(receiver):
    def add(*arguments):
        out = StringIO()
        call_command("channel", "add", *arguments, stdout=out, stderr=StringIO())
        return out.getvalue()

    assert add("webhook", receiver.url) == f"{Channel.objects.get().secret}\n"
    assert add("slack", receiver.url) == ""
    with pytest.raises(CommandError, match="one email address"):
        add("email", "nobody")
    with pytest.raises(CommandError, match="no queue named"):
        add("email", "a@example.com", "--queue", "missing")


def test_only_a_queues_admin_configures_on_call_and_only_its_owner_sees_a_contact_channel(
    admin, operator, auditor, outsider, hook, add_channel
):
    schedule, policy = add_schedule(admin, operator), add_policy(admin, step(operator))
    edits = [CHANNELS, f"{POLICIES}{policy.pk}/", f"{POLICIES}{policy.pk}/delete/", f"{SCHEDULES}{schedule.pk}/"]
    for path in [*edits, f"{SCHEDULES}{schedule.pk}/delete/", f"{schedule.get_absolute_url()}revoke-feeds/"]:
        assert (operator.pages.post(path).status_code, outsider.pages.post(path).status_code) == (403, 404), path
    assert auditor.pages.post(schedule.get_absolute_url()).status_code == 403
    assert outsider.pages.get(schedule.get_absolute_url()).status_code == 404
    personal = add_channel("email", "me@example.com", operator.record)
    for member, channel in [(operator, hook.channel), (outsider, hook.channel), (admin, personal)]:
        for verb in ("", "test/", "remove/"):
            assert member.pages.post(channel.get_absolute_url() + verb).status_code == 404


def test_a_policy_warns_while_it_would_reach_nobody(admin, operator, smtp):
    add_policy(admin, step(add_schedule(admin, operator)))
    assert "would reach nobody right now. Step 1: operator has no contact channel" in words(admin.page(POLICIES))
    operator.pages.post("/on-call/me/", {"kind": "email", "target": "me@example.com"})
    assert admin.page(POLICIES).css(".banner.warning") == []


def test_a_policy_grows_a_step_without_javascript_and_keeps_what_was_ticked(admin, operator):
    response = admin.pages.post(
        f"{POLICIES}new/", {"severity": 2, "repeats": 0, "add_row": "", **formset_data(step(operator))}
    )
    assert "Step 2" in words(html(response))
    assert len(html(response).css("input[name=form-0-people][checked]")) == 1
    assert not Policy.objects.exists()


def test_a_policy_is_edited_and_deleted(admin, operator):
    path = f"{POLICIES}{add_policy(admin, step(operator), step(admin)).pk}/"
    assert len(admin.page(path).css("input[checked]")) == 2
    admin.pages.post(path, {"severity": 3, "repeats": 1, **formset_data(step(), step(admin, wait=7))})
    assert "High or above" in words(admin.page(POLICIES))
    assert words(admin.page(POLICIES), "main ol") == "Tell admin then wait 7 minutes"
    admin.pages.post(f"{path}delete/")
    assert "No policies yet" in words(admin.page(POLICIES))


def test_a_policy_that_cannot_work_is_rejected_with_the_reason(admin, operator, outsider):
    add_policy(admin, step(operator))
    for form, reason in [
        (formset_data(step(operator)), "already has a policy"),
        (formset_data(step()), "needs a step"),
        (formset_data(step(outsider)), "Select a valid choice"),
        (formset_data({"people": [2**64]}), "Select a valid choice"),
        ({}, "ManagementForm"),
    ]:
        response = admin.pages.post(f"{POLICIES}new/", {"severity": 2, "repeats": 0, **form})
        assert response.status_code == 422
        assert reason in words(html(response))


def test_the_sidebar_says_who_is_on_call_now(clock, admin, operator, outsider):
    add_schedule(admin, operator, admin)
    assert "On call now operator · Nights" in words(admin.page("/on-call/"), ".sidebar-foot")
    assert "Nights" not in outsider.page("/on-call/").html
    clock.passes(days=7)
    assert "On call now You · Nights" in words(admin.page("/on-call/"), ".sidebar-foot")


def test_the_calendar_shows_turns_and_overrides_in_the_schedules_zone(admin, operator):
    path = add_schedule(admin, operator, admin).get_absolute_url()
    operator.pages.post(path, {"person": admin.record.pk, "start": "2027-01-14T18:00", "end": "2027-01-14T22:00"})
    page = operator.page(path)
    assert "Thu 14 Jan operator 18:00 admin (override) 22:00 operator" in words(page, ".calendar")
    assert "Sun 17 Jan operator 09:00 admin" in words(page, ".calendar")
    operator.pages.post(page.css_first("td form").attributes["action"])
    assert "override" not in words(operator.page(path, **{"from": "9999-12-31"}), ".calendar")


@pytest.mark.parametrize(
    ("start", "end", "reason"),
    [
        ("2027-02-02T09:00", "2027-02-01T09:00", "must end after"),
        ("2026-02-01T09:00", "2026-02-02T09:00", "already passed"),
        ("2027-03-14T02:30", "2027-03-15T09:00", "may not exist"),
        ("2027-02-01T09:00", "9999-12-31T23:59", "Choose a year"),
    ],
)
def test_an_override_that_cannot_work_is_rejected_with_the_reason(admin, start, end, reason):
    path = add_schedule(admin, admin).get_absolute_url()
    response = admin.pages.post(path, {"person": admin.record.pk, "start": start, "end": end})
    assert response.status_code == 422
    assert reason in words(html(response))


def test_a_schedule_is_edited_and_deleted(admin, operator):
    assert admin.page(f"{SCHEDULES}new/").css_first("[name=first_day]").attributes["value"] == "2027-01-11"
    path = f"{SCHEDULES}{add_schedule(admin, operator).pk}/"
    add_schedule(admin, name="Days")
    form = {"days": 1, "time_zone": "UTC", "first_day": "2027-01-01", "handover": "08:00"}
    form |= formset_data({"person": admin.record.pk})
    assert "already has a schedule" in words(html(admin.pages.post(path, {"name": "Days", **form})))
    admin.pages.post(path, {"name": "Always", **form})
    assert "Always admin Can’t be paged: no working channel in 5h Daily at 08:00, UTC" in words(admin.page(SCHEDULES))
    admin.pages.post(f"{path}delete/")
    assert [schedule.name for schedule in Schedule.objects.all()] == ["Days"]


def test_a_feed_needs_no_login_and_stops_working_when_its_owner_leaves_or_it_is_revoked(admin, operator):
    path = add_schedule(admin, operator, admin).get_absolute_url()
    mine, whole = (operator.page(path).css_first(name).text() for name in ("#my-feed", "#whole-feed"))
    admins = admin.page(path).css_first("#whole-feed").text()
    first, second, *_ = Calendar.from_ical(Client().get(whole).content).events
    assert (first["summary"], first.start) == ("operator on call: Nights", datetime(2027, 1, 13, 3, tzinfo=UTC))
    assert (second["summary"], second.start) == ("admin on call: Nights", first.end)
    assert "admin on call" not in Client().get(mine).text
    assert Client().get(whole.replace(".ics", "x.ics")).status_code == 404
    Membership.objects.filter(user=operator.record).delete()
    assert (Client().get(whole).status_code, Client().get(admins).status_code) == (404, 200)
    admin.pages.post(f"{path}revoke-feeds/")
    assert Client().get(admins).status_code == 404


def test_a_person_sets_their_time_zone(operator):
    for zone in ("Asia/Kolkata", "../nowhere"):
        operator.pages.post("/on-call/me/time-zone/", {"time_zone": zone})
        assert operator.page("/on-call/me/").css_first("html").attributes["data-time-zone"] == "Asia/Kolkata"


def test_a_case_says_who_was_paged_for_its_incident_and_what_comes_next(clock, agent, admin, make_responder, smtp):
    add_policy(admin, step(make_responder("first")), step(make_responder("backup")))
    agent.escalate()
    clock.passes()
    assert smtp.take_recipients() == ["first"]
    later = agent.escalate()
    clock.passes()
    paged = words(admin.page(case_path(later)), "#paged")
    assert "first by Email Sent" in paged
    assert "the next step is in 10m" in paged
    assert "first@example.com" not in admin.page(case_path(later)).html


@pytest.mark.parametrize("path", ["/on-call/", CHANNELS, POLICIES, SCHEDULES])
def test_a_pages_queries_do_not_grow_with_its_formset_data(admin, make_responder, add_channel, path):
    counts = []
    for severity in (2, 3):
        person = make_responder(f"shift-{severity}")
        schedule = add_schedule(admin, person, name=f"Rota {severity}")
        add_policy(admin, step(person, schedule, add_channel("email", "team@example.com")), severity=severity)
        with CaptureQueriesContext(connection) as queries:
            admin.page(path)
        counts.append(len(queries))
    assert counts[0] == counts[1]
