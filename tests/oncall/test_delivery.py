import logging
import re
import threading

import pytest
from django.db import connection
from django.test import Client

from escalations.duties import DUTIES
from escalations.models import Event
from escalations.models.oncall import Message, Paging
from escalations.oncall.actions.delivery import Lease
from escalations.oncall.duties import run_paging
from tests.oncall.helpers import claim
from tests.support.callers import at_once, case_path
from tests.support.servers import eventually

DOWN = (503, "upstream is down", {})


def banners(member):
    return " ".join(" ".join(banner.text().split()) for banner in member.page("/on-call/").css(".banner.danger"))


def log(admin, channel):
    return admin.page(channel.get_absolute_url()).css_first("#delivery-log").text()


def test_a_receiver_that_is_down_gets_the_page_later_under_the_same_id(clock, agent, hook):
    hook.failing = DOWN
    agent.escalate()
    clock.passes()
    for attempts, wait in enumerate([5, 10, 20, 40, 80, 160, 300, 300], 1):
        clock.passes(seconds=wait - 1)
        assert len(hook.requests) == attempts
        clock.passes(seconds=1)
    hook.failing = None
    clock.passes(minutes=5)
    assert hook.take()["type"] == "message.page"
    assert len({request.headers["webhook-id"] for request in hook.requests}) == 1
    assert len({request.headers["webhook-timestamp"] for request in hook.requests}) == len(hook.requests)


def test_a_page_that_was_due_while_no_worker_ran_goes_out_later(clock, agent, admin, operator, hook):
    DUTIES["paging"]._last_beat = None
    DUTIES["paging"].run()
    agent.escalate()
    assert banners(admin) == ""
    clock.passes_with_no_worker(hours=2)
    assert "No worker is running" in banners(admin)
    assert banners(operator) == ""
    clock.passes()
    assert hook.take()


def test_retry_after_pauses_the_whole_channel(clock, agent, hook):
    hook.failing = (429, "slow down", {"Retry-After": "120"})
    agent.escalate()
    clock.passes()
    hook.failing = None
    agent.escalate(error="The disk is full")
    clock.passes(seconds=110)
    assert len(hook.requests) == 1
    clock.passes(seconds=10)
    assert len(hook.take_all()) == 2


def test_a_message_that_keeps_failing_is_a_banner_for_admins_until_it_is_sent(
    clock, agent, admin, operator, outsider, hook
):
    hook.failing = DOWN
    agent.escalate()
    clock.passes()
    assert banners(admin) == ""
    clock.passes(seconds=5)
    clock.passes(seconds=10)
    assert f"Messages are failing to {hook.channel.name}" in banners(admin)
    assert banners(operator) == banners(outsider) == ""
    assert "HTTP 503: upstream is down" in log(admin, hook.channel)
    hook.failing = None
    clock.passes(seconds=20)
    assert hook.take()
    assert banners(admin) == ""


def test_a_permanent_error_is_not_retried(clock, agent, admin, add_channel, slack):
    add_channel("slack", slack.url)
    slack.failing = (403, "action_prohibited", {})
    agent.escalate()
    clock.passes()
    clock.passes(hours=1)
    assert len(slack.requests) == 1
    assert "Messages are failing" in banners(admin)


def test_410_turns_a_webhook_off_until_a_test_arrives(clock, agent, admin, hook):
    hook.failing = (410, "", {})
    agent.escalate()
    clock.passes()
    hook.failing = None
    agent.escalate(error="The disk is full")
    clock.passes(minutes=5)
    assert len(hook.requests) == 1
    admin.pages.post(f"{hook.channel.get_absolute_url()}test/")
    clock.passes()
    agent.escalate(error="No such table")
    clock.passes()
    assert [message["type"] for message in hook.take_all()] == ["message.test", "message.page"]
    DUTIES["paging-checks"].run()
    clock.passes()
    assert len(hook.take_all()) == 2  # The two cases that had reached nobody.
    assert banners(admin) == ""


def test_a_message_whose_sender_died_goes_out_again_within_a_minute(clock, agent, hook):
    agent.escalate()
    assert Lease.take(hook.channel.pk)
    clock.passes(seconds=1)
    assert hook.requests == []
    clock.passes(seconds=50)
    assert hook.take()


def test_a_removed_channel_gets_nothing_more(clock, agent, admin, hook):
    hook.failing = DOWN
    agent.escalate()
    clock.passes()
    admin.pages.post(f"{hook.channel.get_absolute_url()}remove/")
    clock.passes(hours=1)
    assert len(hook.requests) == 1
    hook.channel.refresh_from_db()
    assert hook.channel.target == hook.channel.secret == ""


def test_a_webhook_can_get_every_event_individually_with_the_decision_masked(
    clock, agent, operator, add_channel, webhook
):
    webhook.secret = add_channel("webhook", webhook.url, every_event=True).secret
    escalations = [agent.escalate(severity="low") for _ in range(8)]
    operator.decide(escalations[0], patch={"region": "eu", "password": "correct-horse-battery"}, note="for people")
    clock.passes()
    *opened, decided = webhook.take_all()
    assert [(message["type"], message["data"]["escalation"]["id"]) for message in opened] == [
        ("escalation.opened", escalation["id"]) for escalation in escalations
    ]
    assert decided["type"] == "escalation.decided"
    assert decided["data"]["escalation"]["decision"]["brief"]["region"] == "eu"
    assert "correct-horse" not in str(decided)
    assert "for people" not in str(decided)


def test_claiming_an_incident_sends_a_webhook_the_event_of_each_member(clock, agent, operator, add_channel, webhook):
    ids = [agent.escalate(severity="low")["id"] for _ in range(3)]
    webhook.secret = add_channel("webhook", webhook.url, every_event=True).secret
    claim(operator, {"id": ids[1]})
    clock.passes()
    assert [message["data"]["escalation"]["id"] for message in webhook.take_all()] == ids


def test_a_channels_secrets_reach_no_table_page_or_log(clock, agent, admin, hook, caplog):
    caplog.set_level(logging.DEBUG)
    hook.failing = (404, f"Cannot POST {hook.path}", {})
    agent.escalate()
    clock.passes()
    assert "Cannot POST /hook/•••" in log(admin, hook.channel)
    seen = [
        caplog.text,
        admin.page("/settings/default/channels/").html,
        admin.page(hook.channel.get_absolute_url()).html,
    ]
    with connection.cursor() as cursor:
        for table in ("channel", "message", "event"):
            cursor.execute(f"SELECT * FROM escalations_{table}")
            seen.append(str(cursor.fetchall()))
    assert not any("s3cr3t" in text or hook.secret in text for text in seen)


def test_a_secret_in_an_error_reaches_no_message(clock, agent, hook):
    agent.escalate(error="Can't connect to postgres://app:hunter2hunter2@db/ledger")
    clock.passes()
    assert "hunter2" not in str(hook.take())


@pytest.mark.parametrize("summary", ["<!channel> <@U123>", "<img src=x onerror=alert(1)>", "<https://a.test|Click>"])
def test_a_hostile_summary_is_plain_text_in_slack(clock, agent, add_channel, slack, summary):
    add_channel("slack", slack.url)
    agent.escalate(summary=summary, task_id=summary)
    clock.passes()
    text = slack.take()["blocks"][1]["text"]
    assert (text["type"], text["text"]) == ("plain_text", summary.replace("<", "&lt;").replace(">", "&gt;"))


def test_a_mail_scanner_that_opens_every_link_changes_nothing(clock, agent, operator, add_channel, smtp):
    add_channel("email", "team@example.com")
    escalation = agent.escalate()
    clock.passes()
    (link,) = re.findall(r"https://agency\.example\.com(\S+)", smtp.take().get_content())
    before = list(Event.objects.order_by("pk"))
    assert Client().get(link).url == f"/login/?next={case_path(escalation)}"
    assert operator.pages.head(link).status_code == operator.pages.get(link).status_code == 200
    assert list(Event.objects.order_by("pk")) == before
    assert before[-1].type == "escalation.paged"


def test_the_log_is_pruned_after_30_days_but_an_open_alert_can_still_be_resolved(clock, agent, operator, pager):
    closed, still_open = agent.escalate(), agent.escalate(error="The disk is full")
    clock.passes()
    operator.decide(closed)
    clock.passes()
    clock.passes(days=31)
    DUTIES["delivery-log"].run()
    assert Message.objects.count() == Paging.objects.count() == 1
    operator.decide(still_open)
    clock.passes()
    assert pager.take_actions() == ["trigger", "trigger", "resolve", "resolve"]


def join_senders():
    for thread in threading.enumerate():
        if thread.name.startswith("channel-"):
            thread.join()


def test_a_channel_that_hangs_delays_no_other(agent, add_channel, receiver, slack):
    add_channel("slack", receiver.url)
    add_channel("slack", slack.url)
    receiver.answering.clear()
    agent.escalate()
    run_paging()
    eventually(lambda: slack.inbox and receiver.requests)
    receiver.answering.set()
    join_senders()
    assert slack.take() == receiver.take()


def test_workers_that_race_send_each_message_once(agent, hook):
    ids = [agent.escalate(kind="question", question="May I?")["id"] for _ in range(4)]
    at_once(run_paging, run_paging, run_paging, run_paging)
    join_senders()
    run_paging()
    join_senders()
    assert sorted(message["data"]["escalations"][0]["id"] for message in hook.take_all()) == sorted(ids)
