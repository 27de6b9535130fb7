import re

import pytest
from django.urls import reverse

from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Membership
from escalations.models.oncall import Channel, Message
from escalations.oncall.actions.channels import add_channel, send_test
from escalations.oncall.actions.paging import plan
from tests.oncall.helpers import add_policy, step
from tests.slack.deciding.helpers import QUESTION, approval, decide, events, told
from tests.support.callers import case_path, html

CHANNELS = "/settings/default/channels/"


@pytest.fixture
def direct(app, alice):
    assert alice.pages.post(reverse("my-channels"), {"kind": "slack-dm"}).status_code == 302
    return alice.record.channels.get()


def test_a_channel_is_added_by_its_pasted_link_and_tested(app, admin, slack, worker):
    target = f" https://acme.slack.com/archives/{slack.CHANNEL} "
    assert admin.pages.post(CHANNELS, {"kind": "slack-app", "target": target}).status_code == 302
    send_test(Channel.objects.get(), Actor.command())
    worker.runs()
    [message] = slack.messages
    assert (message.channel, message.buttons) == (slack.CHANNEL, ["Link my account"])
    assert "A test from Agency" in message.words


def test_a_test_message_lets_people_link_their_accounts(channel, admin, slack, worker):
    send_test(channel, Actor.command())
    worker.runs()
    slack.click(slack.messages[0], "Link my account", "U0NEW")
    [offer] = slack.take_ephemerals()
    admin.pages.post(re.search(r"/slack/link/[^|]+", offer.words)[0])
    slack.click(slack.messages[0], "Link my account", "U0NEW")
    [reply] = slack.take_ephemerals()
    assert "Your clicks act as the Agency account admin." in reply.words


def test_a_channel_needs_an_app_and_an_id_and_a_direct_message_needs_a_link(admin, slack, queue):
    def refusal(target):
        return html(admin.pages.post(CHANNELS, {"kind": "slack-app", "target": target})).text()

    assert "Connect the queue to a Slack app first" in refusal(slack.CHANNEL)
    slack.install(queue)
    assert "such as C0123456789" in refusal("#on-call")
    assert "This field is required" in refusal("")
    for owner, kind, reason in [
        (admin.record, "slack-dm", "Link your Slack user first"),
        (admin.record, "slack-app", "Only a queue"),
        (queue, "slack-dm", "Only a person"),
    ]:
        with pytest.raises(Invalid, match=reason):
            add_channel(owner, kind, "", Actor.command())


def test_a_page_is_retried_after_a_rate_limit_and_logged_if_slack_refuses_it(channel, agent, slack, worker):
    slack.fail("chat.postMessage", "ratelimited", retry_after=30)
    agent.escalate()
    worker.runs()
    worker.runs(seconds=20)
    assert not slack.messages
    worker.runs(seconds=10)
    assert len(slack.messages) == len(events("escalation.paged")) == 1

    slack.channels.clear()
    agent.escalate(task_id="other", **QUESTION)
    worker.runs()
    assert "/invite" in Message.objects.get(is_failing=True).error


def test_a_page_whose_sender_died_after_posting_is_not_posted_again(channel, agent, slack, worker, queue):
    agent.escalate()
    plan(queue.pk)
    content = Message.objects.get().content
    worker.runs()
    Message.objects.update(state="pending", content=content)
    worker.runs()
    assert (len(slack.messages), Message.objects.get().state) == (1, "sent")


def test_paging_again_is_a_reply_that_the_channel_sees(channel, admin, page, slack, worker):
    add_policy(admin, step(channel, wait=10), repeats=1)
    _, message = page()
    worker.runs(minutes=10)
    [_, reply] = slack.messages
    assert (reply.thread_ts, reply.buttons) == (message.ts, [])
    assert "still needs a decision" in reply.words
    assert [call["reply_broadcast"] for _, call in slack.calls if "thread_ts" in call] == ["true"]


def test_an_item_of_a_digest_gets_its_own_message_on_request(channel, alice, agent, slack, worker):
    asked = [agent.escalate(task_id=f"task-{number}", **approval({"amount": number})) for number in range(7)]
    worker.runs()
    worker.runs(minutes=1)
    digest = slack.messages[5]
    assert digest.buttons == ["Decide here"] * 2

    slack.click(digest, "Decide here")
    slack.click(digest, "Decide here")
    assert "already has its own message" in told(slack)
    worker.runs()
    assert not decide(slack, slack.messages[6], "Approve")
    assert agent.poll(asked[5])["decision"]["action"] == "resubmit"


def test_a_named_approver_is_paged_and_decides_in_a_direct_message(direct, agent, slack, worker):
    escalation = agent.escalate(**approval(approvers=["alice"]))
    worker.runs()
    [message] = slack.messages
    assert message.channel == "D0ALICE"
    assert not decide(slack, message, "Approve", {"message": "Go on"})
    worker.runs()
    assert "Approved by alice, through Slack" in message.words
    assert agent.poll(escalation)["decision"]["message"] == "Go on"


def test_tests_and_personal_notices_arrive_as_direct_messages(direct, agent, operator, slack, worker):
    send_test(direct, Actor.command())
    operator.pages.post(f"{case_path(agent.escalate())}comment/", {"text": "@alice look, <!channel>"})
    worker.runs()
    test, notice = slack.messages
    assert "A test from Agency" in test.words
    assert "operator mentioned you: @alice look, <!channel>" in notice.words


def test_a_direct_message_never_goes_through_another_queues_app(direct, alice, other_queue, make_agent, slack, worker):
    Membership.objects.create(user=alice.record, queue=other_queue, role="operator")
    make_agent("outside-bot", other_queue).escalate(**approval(approvers=["alice"]))
    worker.runs()
    assert not slack.messages
    assert "isn't connected to a Slack app" in Message.objects.get().error


def test_a_former_members_direct_message_tells_them_nothing_more(direct, admin, agent, slack, worker):
    escalation = agent.escalate(**approval(approvers=["alice"]))
    worker.runs()
    direct.user.memberships.all().delete()
    admin.decide(escalation, "abort", message="The order is a fraud")
    worker.runs()
    assert slack.messages[0].words == "You are no longer a member of this case’s queue."
