"""Posts a channel's messages through its queue's Slack app."""

from typing import Any

from django.db import transaction

from escalations.lib.outbound.errors import Rejected
from escalations.models import Queue
from escalations.models.oncall import Channel, Message, Paging
from escalations.models.slack import SlackApp, SlackLink, SlackMessage
from escalations.oncall.message_types import MessageContent, Purpose
from escalations.slack import updates, web_api
from escalations.slack.cards.notices import draw_notice, draw_reminder, draw_test
from escalations.slack.cards.parts import Card


def post(message_id: int, content: MessageContent) -> None:
    """Return once Slack has accepted the message, or raise DeliveryError."""
    message = Message.objects.select_related("channel").get(pk=message_id)
    channel = message.channel
    app, conversation = _find_route(channel, message.queue_id)
    if message.purpose == Purpose.TEST:
        _send(app, conversation, draw_test(content))
        return
    pagings = list(Paging.objects.filter(notifications__message=message).distinct()[:2])
    if len(pagings) != 1 or len(content.items) != 1:
        _send(app, conversation, draw_notice(content, channel.pk))
        return
    [paging] = pagings
    earlier = SlackMessage.objects.filter(paging=paging, channel=channel, app_id=app.app_id).first()
    if earlier is None:
        _post_card(app, conversation, message, paging, content.items[0].id)
    elif earlier.message_id != message.pk:  # Otherwise its sender was killed just after posting it.
        # An edit notifies nobody.
        _send(app, earlier.conversation, draw_reminder(content), thread_ts=earlier.ts, reply_broadcast=True)


def _post_card(app: SlackApp, conversation: str, message: Message, paging: Paging, public_id: str) -> None:
    posted = SlackMessage(
        queue_id=paging.queue_id,
        paging=paging,
        escalation=paging.queue.escalations.only("pk").get(public_id=public_id),
        channel=message.channel,
        message=message,
        app_id=app.app_id,
    )
    card = updates.draw(posted)
    answer = _send(app, conversation, card)
    posted.conversation = answer["channel"]
    posted.ts = answer["ts"]
    posted.digest = card.digest
    with transaction.atomic():
        Queue.objects.lock(posted.queue_id)  # Otherwise a pass of paging that is under way could miss it.
        posted.save()  # It starts out due, as its case may have changed while Slack answered.


def _send(app: SlackApp, conversation: str, card: Card, **options: Any) -> dict[str, Any]:
    options |= {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    return web_api.call(app, "chat.postMessage", channel=conversation, **card.arguments, **options)


def _find_route(channel: Channel, queue_id: int | None) -> tuple[SlackApp, str]:
    """Only a queue's own app carries its messages. A test of a contact channel has no queue, and uses any of theirs."""
    apps = SlackApp.objects.filter(queue=queue_id)
    if queue_id is None:
        apps = SlackApp.objects.filter(queue__memberships__user=channel.user_id).order_by("pk")
    if not apps:
        raise Rejected("The queue isn't connected to a Slack app. An admin connects one under Settings → Slack.")
    if channel.user_id is None:
        return apps[0], channel.target
    for app in apps:
        if link := SlackLink.objects.filter(user=channel.user_id, team_id=app.team_id).order_by("pk").last():
            return app, link.slack_user_id
    raise Rejected("This account isn't linked to a Slack user in the queue's workspace.")
