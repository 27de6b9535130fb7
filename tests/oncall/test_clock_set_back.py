"""After the clock is set back, no wait in delivery lasts longer than it was meant to."""

from datetime import UTC, datetime, timedelta

import pytest
from celery import Celery
from django.utils.module_loading import import_string

from agency_site.celery import app
from escalations.oncall.actions.delivery import Lease
from escalations.oncall.duties import run_paging


def test_a_channel_that_was_just_added_pages_at_once(clock, agent, hook):
    clock.passes_with_no_worker(hours=-1)
    agent.escalate()
    clock.passes()
    assert hook.take()


def test_slack_is_paced_by_a_second_and_no_more(clock, agent, add_channel, receiver):
    add_channel("slack", receiver.url)
    agent.escalate()
    clock.passes()
    assert receiver.take()
    clock.passes_with_no_worker(hours=-1)
    agent.escalate(error="The disk is full")
    run_paging()
    assert receiver.inbox == []
    clock.passes(seconds=1)
    assert receiver.take()


def test_retry_after_is_still_honoured_and_no_longer(clock, agent, hook):
    hook.failing = (429, "slow down", {"Retry-After": "120"})
    agent.escalate()
    clock.passes()
    hook.failing = None
    clock.passes(hours=-1)
    clock.passes(seconds=110)
    assert len(hook.requests) == 1
    clock.passes(seconds=10)
    assert hook.take()


def test_a_failed_message_is_retried_and_then_backs_off_as_usual(clock, agent, hook):
    hook.failing = (503, "", {})
    agent.escalate()
    clock.passes()
    clock.passes(hours=-1)
    assert len(hook.requests) == 2
    hook.failing = None
    clock.passes(seconds=9)
    assert hook.inbox == []
    clock.passes(seconds=1)
    assert hook.take()


def test_a_message_that_was_never_tried_goes_out(clock, admin, hook):
    admin.pages.post(f"{hook.channel.get_absolute_url()}test/")
    clock.passes(hours=-1)
    assert hook.take()["type"] == "message.test"


@pytest.mark.parametrize("sender_is_alive", [True, False])
def test_a_lease_lasts_only_while_its_sender_renews_it(clock, agent, hook, sender_is_alive):
    lease = Lease.take(hook.channel.pk)
    clock.passes_with_no_worker(hours=-1)
    agent.escalate()
    clock.passes()
    clock.passes(seconds=30)
    assert hook.requests == []
    if sender_is_alive:
        assert lease.renew()
    clock.passes(seconds=20)
    assert len(hook.take_all()) == (0 if sender_is_alive else 1)


def test_celery_beat_goes_on_starting_every_duty(time_machine):
    time_machine.move_to(datetime(2027, 1, 13, 3, tzinfo=UTC), tick=False)
    other = Celery(broker="memory://", set_as_current=False)
    other.conf.beat_schedule = {name: {"task": name, "schedule": 1} for name in ("paging", "deadlines")}
    scheduler = import_string(app.conf.beat_scheduler.replace(":", "."))(other)
    started = []
    scheduler.producer = None
    scheduler.apply_entry = lambda entry, producer: started.append(entry.name)
    for seconds in (0, 2, -3600, 2):
        started.clear()
        time_machine.shift(timedelta(seconds=seconds))
        while (sleep := scheduler.tick()) <= 0:
            pass
        assert sleep <= 1
    assert sorted(started) == ["deadlines", "paging"]
