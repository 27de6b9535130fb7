"""Overrides, edits and deletions. The clock starts at 03:00 UTC on 13 January, 21:00 the day before in Chicago."""

import pytest

from escalations.models import Membership
from escalations.models.oncall import Channel, Override, Schedule
from tests.oncall.helpers import add_policy, add_schedule, step
from tests.oncall.schedule_pages import POLICIES, SCHEDULES, add_override, feed, submit, words
from tests.support.callers import html

pytestmark = pytest.mark.usefixtures("clock")

FORM = "#add-override"


def set_zone(member, zone):
    member.pages.post("/on-call/me/time-zone/", {"time_zone": zone})


def stored_times():
    return [f"{moment:%m-%d %H:%M}" for moment in Override.objects.values_list("start", "end").get()]


def test_an_override_is_entered_and_shown_in_the_persons_own_zone(admin, operator):
    path = add_schedule(admin, admin).get_absolute_url()
    assert "From (America/Chicago)" in words(operator.page(path), FORM)
    set_zone(operator, "Asia/Tokyo")
    page = operator.page(path)
    assert "From (Asia/Tokyo) Until (Asia/Tokyo)" in words(page, FORM)
    assert page.css_first("[name=start]").attributes["value"] == "2027-01-13T12:00"
    submit(operator, page, FORM, start="2027-01-14T09:00", end="2027-01-14T18:00")
    assert stored_times() == ["01-14 00:00", "01-14 09:00"]
    page = operator.page(path)
    assert "from Thu 14 Jan 09:00 JST until Thu 14 Jan 18:00 JST" in page.text()
    assert "Thu 14 Jan admin 09:00 operator (override) 18:00 admin" in words(page, ".calendar")


def test_an_override_is_read_in_the_zone_that_its_form_named(admin):
    set_zone(admin, "Asia/Tokyo")
    page = admin.page(add_schedule(admin, admin).get_absolute_url())
    set_zone(admin, "Europe/Berlin")
    refused = html(submit(admin, page, FORM, start="2027-01-14T09:00", end=""))
    assert "From (Asia/Tokyo)" in words(refused, FORM)
    submit(admin, refused, FORM, end="2027-01-14T18:00")
    assert stored_times() == ["01-14 00:00", "01-14 09:00"]


def test_an_override_posted_without_a_zone_is_in_the_schedules_zone(admin):
    set_zone(admin, "Asia/Tokyo")
    add_override(admin, add_schedule(admin, admin), admin, "2027-01-14T09:00", "2027-01-14T10:00")
    assert stored_times() == ["01-14 15:00", "01-14 16:00"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"time_zone": "../nowhere"}, "Agency doesn't know that time zone"),
        ({"start": "2027-03-14T02:30", "end": "2027-03-15T09:00"}, "The clocks in America/Chicago skip 02:30"),
        ({"start": "0001-01-01T00:00"}, "Choose a year"),
    ],
)
def test_a_time_that_cannot_be_read_is_rejected_at_the_form(admin, changes, reason):
    response = submit(admin, admin.page(add_schedule(admin, admin).get_absolute_url()), FORM, **changes)
    assert response.status_code == 422
    assert reason in words(html(response), FORM)
    assert not Override.objects.exists()


def test_an_override_covers_both_occurrences_of_a_repeated_time(admin):
    add_override(admin, add_schedule(admin, admin), admin, "2027-11-07T01:30", "2027-11-07T01:30")
    assert stored_times() == ["11-07 06:30", "11-07 07:30"]


def test_an_override_that_starts_in_the_past_starts_now(clock, admin, operator):
    schedule = add_schedule(admin, admin)
    clock.passes(days=1)
    add_override(admin, schedule, operator, "2027-01-12T22:00", "2027-01-15T09:00")
    assert "from now until Fri 15 Jan 09:00 CST" in admin.page("/on-call/").text()
    assert feed(admin, schedule)[:3] == ["13 03:00 admin", "14 03:00 operator", "15 15:00 admin"]


def test_removing_a_running_override_ends_it_now_and_a_finished_one_stays(clock, admin, operator):
    schedule = add_schedule(admin, admin)
    add_override(admin, schedule, operator, "2027-01-12T22:00", "2027-01-15T09:00")
    clock.passes(hours=3)
    tabs = [admin.page(schedule.get_absolute_url()) for _ in range(2)]
    for page, message in zip(tabs, ["The override has ended", "That override had already ended"], strict=True):
        submit(admin, page, "td form")
        assert message in admin.page("/on-call/").text()
        assert feed(admin, schedule)[:3] == ["13 03:00 admin", "13 04:00 operator", "13 06:00 admin"]
        clock.passes(hours=1)


def test_a_new_schedule_puts_nobody_on_call_in_the_past(admin):
    schedule = add_schedule(admin, admin, first_day="2026-01-04")
    assert feed(admin, schedule)[0] == "13 03:00 admin"
    calendar = words(admin.page(schedule.get_absolute_url()), ".calendar")
    assert calendar.startswith("Mon 11 Jan Nobody Tue 12 Jan Nobody 21:00 admin")


@pytest.mark.parametrize(
    "change",
    [
        {"form-0-person": ""},
        {"form-0-person": "", "form-1-person": ""},
        {"handover": "17:00"},
        {"time_zone": "Asia/Tokyo"},
        {"days": 1},
        {"first_day": "2026-12-02"},
        {"first_day": "2027-06-01"},
    ],
)
def test_editing_a_schedule_leaves_the_past_as_it_was(clock, admin, operator, change):
    schedule = add_schedule(admin, operator, admin)
    add_override(admin, schedule, admin, "2027-01-14T09:00", "2027-01-14T10:00")
    past = ["13 03:00 operator", "14 15:00 admin", "14 16:00 operator", "17 15:00 admin", "24 15:00 operator"]
    clock.passes(days=12)
    for _ in range(2):
        assert submit(admin, admin.page(f"{SCHEDULES}{schedule.pk}/"), **change).status_code == 302
        clock.passes(hours=1)
        assert feed(admin, schedule)[:5] == past


def test_saving_a_schedule_unchanged_splits_no_shift(clock, admin, operator):
    schedule = add_schedule(admin, operator, admin)
    before = feed(admin, schedule)[:4]
    for span in ({"hours": 1}, {"hours": 1}, {"days": 4, "hours": 10}, {"hours": 1}):  # The third ends on a handover.
        clock.passes(**span)
        submit(admin, admin.page(f"{SCHEDULES}{schedule.pk}/"))
        assert feed(admin, schedule)[:4] == before


def test_saving_a_schedule_says_when_it_moves_shifts(admin, operator):
    path = f"{SCHEDULES}{add_schedule(admin, operator, admin).pk}/"
    submit(admin, admin.page(path), name="Renamed")
    assert "shifts have changed" not in admin.page(path).text()
    submit(admin, admin.page(path), **{"form-0-person": ""})
    assert "shifts have changed, and admin is on call now in place of operator" in admin.page(path).text()


def test_pages_say_when_the_person_on_call_cannot_be_paged(admin, operator, add_channel, settings):
    schedule = add_schedule(admin, operator)

    def warnings():
        places = [("/on-call/", ".sidebar-foot"), ("/on-call/", "main table"), (schedule.get_absolute_url(), "main")]
        return {"can’t be paged" in words(admin.page(path), selector).lower() for path, selector in places}

    assert warnings() == {True}
    add_channel("email", "me@example.com", operator.record)
    settings.EMAIL_CONFIGURED = False
    assert warnings() == {True}
    assert "Nothing can page you" in words(operator.page("/on-call/"))
    settings.EMAIL_CONFIGURED = True
    assert warnings() == {False}
    Channel.objects.update(state=Channel.State.GONE)
    assert warnings() == {True}


def test_a_step_that_lost_its_schedule_or_channel_says_so(admin, hook):
    schedule = add_schedule(admin, admin)
    add_policy(admin, step(schedule), step(hook.channel), step(admin))
    question = admin.page(f"{SCHEDULES}{schedule.pk}/").css_first("main .danger").attributes["data-confirm"]
    assert "Step 1 of the policy for normal severity" in question
    response = admin.pages.post(f"{SCHEDULES}{schedule.pk}/delete/", follow=True)
    assert "Step 1 of the policy for normal severity" in response.text
    admin.pages.post(f"{hook.channel.get_absolute_url()}remove/")
    steps = [" ".join(item.text().split()) for item in admin.page(POLICIES).css("main ol li")]
    assert steps == ["Skipped: the schedule or channel that it named was deleted."] * 2 + [
        "Tell admin then wait 10 minutes"
    ]


def test_deleting_a_schedule_mid_paging_skips_no_later_step(clock, agent, admin, make_responder, smtp):
    schedule = add_schedule(admin, make_responder("first"))
    add_policy(admin, step(schedule), step(make_responder("second")), step(make_responder("third")))
    agent.escalate()
    clock.passes()
    assert smtp.take_recipients() == ["first"]
    admin.pages.post(f"{SCHEDULES}{schedule.pk}/delete/")
    clock.passes(minutes=10)
    assert smtp.take_recipients() == ["second"]


@pytest.mark.parametrize("name", ["other", "missing"])
def test_a_schedule_is_deleted_only_under_its_own_queue(admin, other_queue, name):
    Membership.objects.create(user=admin.record, queue=other_queue, role="admin")
    schedule = add_schedule(admin, admin)
    assert admin.pages.post(f"/settings/{name}/schedules/{schedule.pk}/delete/").status_code == 404
    assert Schedule.objects.exists()
