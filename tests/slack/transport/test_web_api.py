from datetime import timedelta
from types import SimpleNamespace

import pytest

from escalations.lib.outbound.errors import DeliveryError, Rejected
from escalations.slack import web_api


def post(slack, token=None, **arguments):
    app = SimpleNamespace(bot_token=slack.BOT_TOKEN if token is None else token)
    return web_api.call(app, "chat.postMessage", **{"channel": slack.CHANNEL, "text": "A page"} | arguments)


def test_text_and_blocks_arrive_as_sent(slack):
    blocks = [{"type": "section", "text": {"type": "plain_text", "text": "台帳 a+b=100%"}}]

    answer = post(slack, blocks=blocks, thread_ts=None)

    (message,) = slack.messages
    assert (message.ts, message.words, message.thread_ts) == (answer["ts"], "台帳 a+b=100%", None)


def test_a_rate_limit_is_retried_when_slack_says(slack):
    slack.fail("chat.postMessage", "ratelimited", retry_after=30)

    with pytest.raises(web_api.SlackError) as raised:
        post(slack)

    assert (raised.value.code, raised.value.retry_after) == ("ratelimited", timedelta(seconds=30))
    assert not isinstance(raised.value, Rejected)


def test_a_final_error_says_what_to_do(slack):
    with pytest.raises(Rejected, match=r"not_in_channel.*/invite"):
        post(slack, channel=slack.OTHER_CHANNEL)
    with pytest.raises(Rejected, match="another secret key"):
        post(slack, token="")


@pytest.mark.parametrize("answer", [(503, "Down", {}), (200, "<html>", {}), (200, "[]", {})])
def test_an_answer_that_is_not_slacks_is_retried(slack, answer):
    slack.failing = answer

    with pytest.raises(DeliveryError, match=f"HTTP {answer[0]}") as raised:
        post(slack)

    assert not isinstance(raised.value, Rejected)


def test_the_outbound_guard_applies(slack, settings):
    settings.OUTBOUND_ALLOW = []

    with pytest.raises(DeliveryError, match="AGENCY_OUTBOUND_ALLOW"):
        post(slack)

    assert slack.calls == []


@pytest.mark.parametrize(
    "block",
    [
        {"type": "section", "text": {"type": "plain_text", "text": "x" * 3001}},
        {"type": "header", "text": {"type": "plain_text", "text": "x" * 151}},
        {"type": "actions", "elements": []},
    ],
)
def test_the_stand_in_refuses_what_slack_would(slack, block):
    with pytest.raises(Rejected):
        post(slack, blocks=[block])

    assert slack.errors.pop()
