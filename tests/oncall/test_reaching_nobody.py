"""When an escalation reaches nobody, its case and the admins' banner say so."""

from importlib import import_module

import pytest
from django.apps import apps

from escalations.duties import DUTIES
from escalations.models import Escalation, Severity
from escalations.models.oncall import Paging, StalePaging
from tests.oncall.helpers import add_policy, add_schedule, claim, step
from tests.support.callers import case_path
from tests.support.desk import act, status, words

WARNING = "Paging has reached nobody"


def banner(member, path="/tasks/"):
    return member.page(path).css_first("#unreached")


def paged(member, escalation):
    return words(member.page(case_path(escalation)).css_first("#paged"))


def check(clock, **span):
    clock.passes_with_no_worker(**span)
    DUTIES["paging-checks"].run()
    clock.passes()


@pytest.fixture
def unreached(clock, agent, admin, operator):
    """A critical case whose policy names only someone without a contact channel."""
    add_policy(admin, step(operator))
    escalation = agent.escalate(severity="critical")
    clock.passes()
    return escalation


def test_a_case_and_its_queues_admins_are_told_that_nobody_was_reached(unreached, admin, operator, outsider):
    assert WARNING in status(operator, unreached)
    assert "Nobody on its policy can be reached" in status(operator, unreached)
    assert "1 open case or incident has reached nobody" in words(banner(admin))
    assert banner(admin).css_first("a").attributes["href"] == case_path(unreached)
    assert banner(admin, "/desk/live/") is not None
    assert banner(operator) is banner(outsider) is None


def test_a_critical_failure_after_the_person_on_call_was_removed_says_so(clock, agent, admin, make_responder):
    leaver = make_responder("leaver")
    add_policy(admin, step(add_schedule(admin, leaver)))
    leaver.record.memberships.all().delete()
    escalation = agent.escalate(severity="critical")
    clock.passes()
    assert WARNING in status(admin, escalation)
    assert banner(admin) is not None


@pytest.mark.parametrize("verb", ["claim", "snooze", "decide"])
def test_the_warnings_end_once_someone_has_seen_to_the_case(clock, unreached, admin, operator, verb):
    if verb == "decide":
        operator.decide(unreached)
    else:
        act(operator, unreached, verb, minutes=60)
    clock.passes()
    assert WARNING not in status(operator, unreached)
    assert banner(admin) is None


def test_the_case_is_paged_as_soon_as_someone_can_be_reached(clock, unreached, admin, operator, add_channel, smtp):
    check(clock, minutes=5)
    assert banner(admin) is not None
    add_channel("email", "operator@example.com", operator.record)
    check(clock)
    assert smtp.take_recipients() == ["operator"]
    assert banner(admin) is None
    check(clock, minutes=30)
    assert smtp.take_all() == []


@pytest.mark.parametrize(("answer", "minutes"), [((410, "gone", {}), 0), ((503, "down", {}), 2)])
def test_a_page_that_fails_has_reached_nobody(clock, agent, admin, add_channel, receiver, answer, minutes):
    add_channel("webhook", receiver.url)
    receiver.failing = answer
    escalation = agent.escalate()
    clock.passes()
    for _ in range(minutes):
        assert banner(admin) is None
        check(clock, minutes=1)
    assert "No message about it has been delivered" in status(admin, escalation)
    assert banner(admin) is not None


def test_one_delivered_message_is_enough(clock, agent, admin, add_channel, receiver, hook):
    add_channel("webhook", receiver.url)
    receiver.failing = (410, "gone", {})
    escalation = agent.escalate()
    clock.passes()
    hook.take()
    assert (banner(admin), WARNING in status(admin, escalation)) == (None, False)
    check(clock, seconds=5)
    clock.passes(days=31)
    DUTIES["delivery-log"].run()
    admin.pages.force_login(admin.record)
    assert (banner(admin), WARNING in status(admin, escalation)) == (None, False)


def test_a_queue_whose_only_channel_was_turned_off_reaches_nobody(clock, agent, admin, add_channel, receiver):
    add_channel("webhook", receiver.url)
    receiver.failing = (410, "gone", {})
    agent.escalate()
    clock.passes()
    later = agent.escalate(error="No space left on device")
    clock.passes()
    assert WARNING in status(admin, later)
    assert "2 open cases or incidents have reached nobody" in words(banner(admin))


def test_a_rise_that_reaches_nobody_says_so_though_the_first_page_arrived(
    clock, agent, admin, operator, make_responder, smtp
):
    add_policy(admin, step(make_responder("days")))
    add_policy(admin, step(operator), severity=Severity.CRITICAL)
    escalation = agent.escalate(task_id="job")
    clock.passes()
    assert smtp.take_recipients() == ["days"]
    agent.escalate(task_id="job", severity="critical")
    check(clock)
    assert WARNING in status(admin, escalation)


def test_a_schedule_without_a_policy_pages_nobody_and_says_so(clock, agent, admin, make_responder):
    add_schedule(admin, make_responder("first"))
    escalation = agent.escalate()
    clock.passes()
    assert "No policy covers its severity" in status(admin, escalation)
    assert banner(admin) is not None


def test_a_queue_without_on_call_warns_only_of_high_and_critical_cases(clock, agent, admin):
    ordinary = agent.escalate(task_id="job")
    clock.passes()
    assert "Nobody was paged: no policy covers normal severity, and the queue has no channel" in paged(admin, ordinary)
    assert banner(admin) is None
    agent.escalate(task_id="job", severity="high")
    clock.passes()
    assert WARNING in status(admin, ordinary)
    assert banner(admin) is not None
    act(admin, ordinary, "severity", severity="normal")
    clock.passes()
    assert banner(admin) is None


def test_a_team_that_pages_only_for_high_severity_is_not_warned_of_the_rest(clock, agent, admin, make_responder):
    add_policy(admin, step(add_schedule(admin, make_responder("first"))), severity=Severity.HIGH)
    escalation = agent.escalate()
    clock.passes()
    assert "no policy covers normal severity" in paged(admin, escalation)
    assert banner(admin) is None


def test_a_low_case_says_that_it_pages_nobody_without_a_warning(clock, agent, admin, hook):
    escalation = agent.escalate(severity="low")
    clock.passes()
    assert "Nobody was paged: no policy covers low severity" in paged(admin, escalation)
    assert banner(admin) is None


def test_a_case_that_was_claimed_before_its_first_page_says_why_nobody_was_paged(clock, agent, admin, hook):
    escalation = agent.escalate()
    claim(admin, escalation)
    clock.passes()
    assert "Paging is paused" in paged(admin, escalation)


def test_after_an_upgrade_claims_hold_and_cases_that_had_reached_nobody_say_so(clock, agent, admin, unreached):
    claimed = agent.escalate(error="No space left on device")
    claim(admin, claimed)
    clock.passes()
    Paging.objects.update(is_unconfirmed=False, alert=0)
    Escalation.objects.update(claimed_severity=None)
    import_module("escalations.migrations.0008_paging_alerts")._fill_in(apps, None)
    check(clock)
    assert "1 open case" in words(banner(admin))
    act(admin, claimed, "severity", severity="high")
    assert "severity has risen" in status(admin, claimed)


def test_a_policy_warns_of_a_coming_gap_in_its_schedule(clock, admin, make_responder):
    leaver = make_responder("leaver")
    add_policy(admin, step(add_schedule(admin, make_responder("stayer"), leaver)))
    admin.pages.post(f"/settings/default/members/{leaver.record.pk}/remove/", {"confirmed": "1"})
    page = words(admin.page("/settings/default/policies/").body)
    assert "Step 1: nobody is on call from 17 Jan, 15:00 UTC in Nights." in page
    assert "Step 1: leaver is no longer an operator of this queue." in page


@pytest.mark.parametrize(("repeats", "fails_again"), [(2, False), (0, True)])
def test_removing_the_person_who_was_paged_warns_and_the_next_on_call_is_paged(
    clock, agent, admin, make_responder, smtp, repeats, fails_again
):
    leaver = make_responder("leaver")
    add_policy(admin, step(add_schedule(admin, leaver, make_responder("next")), wait=5), repeats=repeats)
    escalation = agent.escalate(severity="critical")
    clock.passes()
    assert smtp.take_recipients() == ["leaver"]
    admin.pages.post(f"/settings/default/members/{leaver.record.pk}/remove/", {"confirmed": "1"})
    if fails_again:
        escalation = agent.escalate(severity="critical")
    check(clock, minutes=5)
    assert (WARNING in status(admin, escalation), banner(admin) is not None) == (True, True)
    check(clock, days=5)
    assert (smtp.take_recipients(), banner(admin)) == (["next"], None)


def test_a_channel_added_beside_a_broken_one_gets_the_page(clock, agent, admin, operator, add_channel, receiver, smtp):
    add_channel("slack", receiver.url, operator.record)
    receiver.failing = (404, "no_service", {})
    add_policy(admin, step(add_schedule(admin, operator)))
    agent.escalate()
    for _ in range(3):
        check(clock, minutes=1)
    assert len(receiver.requests) == 1
    assert "Can’t be paged" in words(admin.page("/desk/live/").css_first("#on-call-now"))
    assert "operator has no contact channel that works" in words(admin.page("/settings/default/policies/").body)
    add_channel("email", "operator@example.com", operator.record)
    check(clock)
    assert (smtp.take_recipients(), banner(admin)) == (["operator"], None)


def test_a_channel_that_passes_a_test_gets_the_page_that_it_had_refused(clock, agent, admin, hook):
    hook.failing = (410, "gone", {})
    agent.escalate()
    check(clock)
    hook.failing = None
    admin.pages.post(f"{hook.channel.get_absolute_url()}test/")
    for _ in range(3):
        check(clock, minutes=1)
    assert [message["type"] for message in hook.take_all()] == ["message.test", "message.page"]


def test_without_a_mail_server_a_policy_of_emails_falls_back_on_the_queues_channels(
    clock, agent, admin, make_responder, hook, settings
):
    add_policy(admin, step(make_responder("first")))
    settings.EMAIL_CONFIGURED = False
    agent.escalate()
    clock.passes()
    assert hook.take()["type"] == "message.page"


@pytest.mark.parametrize("added", ["channel", "policy"])
def test_cases_that_opened_before_on_call_was_set_up_are_paged_once_it_is(
    clock, agent, admin, make_responder, add_channel, smtp, added
):
    agent.escalate()
    clock.passes(minutes=5)
    if added == "channel":
        add_channel("email", "first@example.com")
    else:
        add_policy(admin, step(make_responder("first")))
    clock.passes()
    assert smtp.take_recipients() == ["first"]


def test_after_an_upgrade_a_critical_case_in_a_queue_without_on_call_says_so(clock, agent, admin):
    escalation = agent.escalate(severity="critical")
    StalePaging.objects.all().delete()
    import_module("escalations.migrations.0008_paging_alerts")._fill_in(apps, None)
    clock.passes()
    assert WARNING in status(admin, escalation)


def test_an_open_desk_is_refreshed_when_its_banner_is_outdated(unreached, admin):
    seen = admin.page("/").css_first("#list").attributes["data-seen"]
    polls = [admin.pages.get("/desk/live/", {"seen": seen, "unreached": shown}) for shown in (0, 1)]
    assert [poll.status_code for poll in polls] == [200, 204]


def test_a_case_that_was_lowered_before_on_call_was_set_up_is_paged_once_it_is(clock, agent, admin, add_channel, smtp):
    escalation = agent.escalate(severity="high")
    clock.passes()
    act(admin, escalation, "severity", severity="normal")
    clock.passes()
    add_channel("email", "first@example.com")
    check(clock)
    assert (smtp.take_recipients(), banner(admin)) == (["first"], None)


def test_a_channel_that_passes_a_test_gets_a_page_that_was_still_being_retried_once(clock, agent, admin, hook):
    hook.failing = (503, "down", {})
    agent.escalate()
    for _ in range(6):
        check(clock, minutes=5)
    hook.failing = None
    admin.pages.post(f"{hook.channel.get_absolute_url()}test/")
    clock.passes()
    for _ in range(8):
        check(clock, minutes=10)
    assert [message["type"] for message in hook.take_all()] == ["message.test", "message.page"]


def test_the_banner_links_the_next_case_as_soon_as_the_most_severe_has_closed(clock, agent, admin):
    agent.escalate(severity="critical", timeout_seconds=60)
    remaining = agent.escalate(severity="high", error="No space left on device")
    clock.passes()
    clock.passes_with_no_worker(seconds=61)
    assert banner(admin).css_first("a").attributes["href"] == case_path(remaining)
