"""What happens to on-call when someone is removed or demoted, and when they come back."""

from importlib import import_module
from io import StringIO

import pytest
from django.apps import apps
from django.core.management import call_command
from django.core.signing import Signer
from django.test import Client

from escalations.accounts.actions.invitations import invite
from escalations.models import Membership
from tests.oncall.helpers import add_policy, add_schedule, step
from tests.oncall.schedule_pages import MEMBERS, POLICIES, SCHEDULES, add_override, feed, submit, words
from tests.support.accounts import event_types, roles
from tests.support.callers import html

pytestmark = pytest.mark.usefixtures("clock")


def remove(admin, person, **fields):
    return admin.pages.post(f"{MEMBERS}{person.record.pk}/remove/", fields)


def demote(admin, person, **fields):
    return admin.pages.post(f"{MEMBERS}{person.record.pk}/role/", {"role": "auditor", **fields})


def invite_back(admin, person, queue):
    assert person.pages.post(invite(queue, "operator", "", admin.record)).status_code == 302


each_way = pytest.mark.parametrize("step_down", [remove, demote])


@each_way
def test_a_former_operators_turn_is_a_gap_from_the_moment_they_left(clock, admin, operator, step_down):
    schedule = add_schedule(admin, operator, admin)
    clock.passes(hours=2)
    step_down(admin, operator, confirmed="on")
    clock.passes(hours=1)
    page = admin.page(schedule.get_absolute_url())
    assert "On call now Nobody · Nights" in words(page, ".sidebar-foot")
    assert "21:00 operator 23:00 Nobody Wed 13 Jan Nobody" in words(page, ".calendar")
    assert "operator is no longer an operator of default, so nobody covers their turn" in words(page)
    assert "Nights Nobody" in words(admin.page(SCHEDULES))
    assert feed(admin, schedule)[:4] == ["13 03:00 operator", "13 05:00 Nobody", "17 15:00 admin", "24 15:00 Nobody"]


@each_way
def test_a_former_operators_override_ends_and_the_rotation_is_paged(
    clock, agent, admin, make_responder, smtp, step_down
):
    regular, cover = make_responder("regular"), make_responder("cover")
    schedule = add_schedule(admin, regular)
    add_policy(admin, step(schedule))
    add_override(admin, schedule, cover, "2027-01-12T21:00", "2027-01-14T09:00")
    add_override(admin, schedule, cover, "2027-01-20T09:00", "2027-01-21T09:00")
    clock.passes(hours=1)
    step_down(admin, cover, confirmed="on")
    assert feed(admin, schedule)[:3] == ["13 03:00 cover", "13 04:00 regular", "17 15:00 regular"]
    assert "None ahead" in words(admin.page(schedule.get_absolute_url()))
    assert event_types("override.removed") == ["override.removed"] * 2
    agent.escalate(severity="critical")
    clock.passes()
    assert smtp.take_recipients() == ["regular"]


def test_pages_follow_the_membership_however_it_ended(admin, operator):
    schedule = add_schedule(admin, admin)
    add_override(admin, schedule, operator, "2027-01-12T21:00", "2027-01-14T09:00")
    Membership.objects.filter(user=operator.record).delete()
    page = admin.page(schedule.get_absolute_url())
    assert words(page, ".page-lead").startswith("admin is on call now")
    assert "None ahead" in words(page)


def test_a_clock_that_is_set_back_does_not_put_a_former_operator_on_call(clock, admin, operator):
    schedule = add_schedule(admin, operator, admin)
    clock.passes(hours=2)
    remove(admin, operator, confirmed="on")
    clock.passes_with_no_worker(hours=-1)
    assert "On call now Nobody" in words(admin.page("/on-call/"), ".sidebar-foot")
    submit(admin, admin.page(f"{SCHEDULES}{schedule.pk}/"), **{"form-0-person": admin.record.pk})
    assert feed(admin, schedule)[:2] == ["13 03:00 operator", "13 04:00 admin"]


@each_way
def test_the_admin_first_sees_the_shifts_overrides_and_steps_affected(admin, operator, queue, step_down):
    schedule = add_schedule(admin, operator, admin)
    add_override(admin, schedule, operator, "2027-01-18T09:00", "2027-01-19T09:00")
    add_policy(admin, step(schedule), step(operator))
    page = html(step_down(admin, operator))
    assert roles(queue)["operator"] == "operator"
    assert "operator is on call now in Nights" in words(page)
    assert "Nights Sun 24 Jan 2027, 15:00 Sun 31 Jan 2027, 15:00" in words(page, "#shifts")
    assert "Nights Mon 18 Jan 2027, 15:00 Tue 19 Jan 2027, 15:00" in words(page, "#overrides")
    assert "Step 2 of the policy for normal severity" in words(page, "#steps")
    assert submit(admin, page).status_code == 302
    assert roles(queue).get("operator") == (None if step_down is remove else "auditor")


def test_a_turn_that_is_still_far_off_needs_confirming_too(admin, operator):
    add_schedule(admin, operator, first_day="2029-01-01")
    assert "has a turn in Nights" in words(html(remove(admin, operator)))


def test_a_change_that_affects_no_shift_acts_at_once(admin, operator, make_member, queue):
    add_schedule(admin, operator)
    demote(admin, make_member("demoted"))
    remove(admin, make_member("removed"))
    admin.pages.post(f"{MEMBERS}{operator.record.pk}/role/", {"role": "admin"})
    assert roles(queue) == {"admin": "admin", "operator": "admin", "demoted": "auditor"}


def test_the_last_admin_is_refused_without_being_asked_to_confirm(admin):
    add_schedule(admin, admin)
    assert "last admin of default" in admin.pages.get(remove(admin, admin).url).text


def test_the_command_warns_of_what_a_demotion_leaves_uncovered(admin, operator, queue):
    schedule = add_schedule(admin, operator, admin)
    add_override(admin, schedule, operator, "2027-01-18T09:00", "2027-01-19T09:00")
    add_policy(admin, step(operator))
    warnings = []
    for role in ("admin", "auditor", "auditor"):
        err = StringIO()
        call_command("user", "create", "operator", "--role", role, stdout=StringIO(), stderr=err)
        warnings.append(err.getvalue())
    assert (warnings[0], warnings[2], roles(queue)["operator"]) == ("", "", "auditor")
    assert "Nobody covers their turn in Nights, starting now." in warnings[1]
    assert "override in Nights from 2027-01-18 15:00 UTC to 2027-01-19 15:00 UTC" in warnings[1]
    assert "Step 1 of the policy for normal severity" in warnings[1]


def test_someone_invited_back_resumes_their_turn_but_not_their_overrides(clock, admin, operator, queue):
    schedule = add_schedule(admin, operator, admin)
    add_override(admin, schedule, operator, "2027-01-18T09:00", "2027-01-19T09:00")
    clock.passes(hours=1)
    remove(admin, operator, confirmed="on")
    clock.passes(hours=1)
    invite_back(admin, operator, queue)
    expected = ["13 03:00 operator", "13 04:00 Nobody", "13 05:00 operator", "17 15:00 admin", "24 15:00 operator"]
    assert feed(admin, schedule)[:5] == expected


def test_promoting_an_auditor_says_that_their_turn_resumes(clock, admin, operator):
    schedule = add_schedule(admin, operator, admin)
    demote(admin, operator, confirmed="on")
    clock.passes(hours=1)
    response = admin.pages.post(f"{MEMBERS}{operator.record.pk}/role/", {"role": "operator"}, follow=True)
    assert "They take their turn again in Nights" in response.text
    assert feed(admin, schedule)[0] == "13 04:00 operator"


def test_saving_a_schedule_keeps_a_former_operators_turn_until_it_is_given_away(admin, operator, make_member):
    third = make_member("third")
    schedule = add_schedule(admin, admin, operator, third)
    path = f"{SCHEDULES}{schedule.pk}/"
    remove(admin, operator, confirmed="on")
    assert words(admin.page(path), "#id_form-1-person [selected]") == "operator (no longer an operator)"
    submit(admin, admin.page(path), name="Renamed")
    assert feed(admin, schedule)[:3] == ["13 03:00 admin", "17 15:00 Nobody", "24 15:00 third"]
    submit(admin, admin.page(path), **{"form-1-person": admin.record.pk})
    assert feed(admin, schedule)[:3] == ["13 03:00 admin", "17 15:00 admin", "24 15:00 third"]
    assert submit(admin, admin.page(path), **{"form-1-person": operator.record.pk}).status_code == 422


def test_a_step_marks_a_former_operator_and_survives_a_save(admin, operator):
    policy = add_policy(admin, step(operator), step(admin))
    remove(admin, operator, confirmed="on")
    assert submit(admin, admin.page(f"{POLICIES}{policy.pk}/")).status_code == 302
    assert words(admin.page(POLICIES), "main ol li").startswith("Tell operator (no longer an operator)")


def test_an_old_calendar_link_stays_dead_when_its_owner_is_invited_back(admin, operator, queue):
    schedule = add_schedule(admin, admin)
    token = Signer(salt="escalations.schedule-feed", sep="~").sign(f"{schedule.pk}-1-{operator.record.pk}")
    link = f"/on-call/feeds/{token}.ics"  # As 1.0.0 issued it.
    for _ in range(2):
        demote(admin, operator)
        assert Client().get(link).status_code == 200
        remove(admin, operator)
        invite_back(admin, operator, queue)
        assert Client().get(link).status_code == 404
        link = operator.page(schedule.get_absolute_url()).css_first("#whole-feed").text()


def test_an_upgrade_revokes_only_the_links_of_members_who_had_been_removed(queue, admin, operator):
    assert admin.pages.post(f"/settings/default/members/{operator.record.pk}/remove/").status_code == 302
    Membership.objects.create(queue=queue, user=operator.record, role="operator")  # As 1.0.0 invited them back.
    Membership.objects.update(feed_key="")
    import_module("escalations.migrations.0009_record_past_shifts")._revoke_returners_links(apps, None)
    assert [each.user for each in Membership.objects.exclude(feed_key="")] == [operator.record]
