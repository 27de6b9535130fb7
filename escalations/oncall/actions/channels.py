from datetime import timedelta

from django.db import transaction
from django.urls import reverse

from escalations import clock
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.lib.links import absolute_url
from escalations.lib.outbound.errors import InvalidTarget
from escalations.models import Actor, Queue, User
from escalations.models.oncall import Channel, Message
from escalations.models.oncall.messages import new_message_id
from escalations.models.slack import SlackApp
from escalations.oncall.actions import hooks
from escalations.oncall.message_types import MessageContent, Purpose
from escalations.oncall.senders import SENDERS, Sender
from escalations.oncall.senders.slack_app import SlackAppSender

TEST_ALERT_DURATION = timedelta(minutes=1)


@transaction.atomic
def add_channel(
    owner: Queue | User, kind: str, target: str, actor: Actor, *, name: str = "", every_event: bool = False
) -> Channel:
    sender = SENDERS[kind]
    if every_event and not (kind == "webhook" and isinstance(owner, Queue)):
        raise Invalid.at("/every_event", "Only a queue's webhook can get every event.")
    _check_owner(owner, sender)
    try:
        target = sender.clean(target.strip())
    except InvalidTarget as error:
        raise Invalid.at("/target", str(error)) from None
    hint = sender.describe(target)
    channel = owner.channels.create(
        kind=kind,
        name=name.strip() or f"{sender.label} ({hint})",
        hint=hint,
        target=target,
        secret=sender.new_secret(),
        every_event=every_event,
    )
    _record(EventType.CHANNEL_ADDED, channel, actor)
    if isinstance(owner, Queue):
        hooks.handle_new_recipient(owner)
    return channel


@transaction.atomic
def save_channel(channel: Channel, actor: Actor) -> None:
    channel.save(update_fields=["name", "every_event"])
    _record(EventType.CHANNEL_CHANGED, channel, actor)


@transaction.atomic
def remove_channel(channel: Channel, actor: Actor) -> None:
    Channel.objects.filter(pk=channel.pk).update(state=Channel.State.REMOVED, target="", secret="")
    channel.steps.clear()
    channel.messages.cancel()
    channel.messages.filter(is_failing=True).update(is_failing=False)
    _record(EventType.CHANNEL_REMOVED, channel, actor)


@transaction.atomic
def send_test(channel: Channel, actor: Actor) -> None:
    """Send a test the same way as a page, so that it also tests the worker."""
    content = MessageContent(
        f"A test from Agency, sent by {actor.name}",
        absolute_url(reverse("desk")),
        channel.queue.name if channel.queue else "",
    )
    common = {"channel": channel, "queue": channel.queue, "thread": new_message_id()}
    Message.objects.create(purpose=Purpose.TEST, content=content.to_json(), **common)
    if channel.sender.keeps_alerts:
        Message.objects.create(purpose=Purpose.RESOLVE, due_at=clock.now() + TEST_ALERT_DURATION, **common)
    _record(EventType.CHANNEL_TESTED, channel, actor)


def _check_owner(owner: Queue | User, sender: Sender) -> None:
    if isinstance(owner, User):
        if not sender.for_people:
            raise Invalid.at("/kind", "Only a queue can have this kind of channel.")
        if isinstance(sender, SlackAppSender) and not owner.slack_links.exists():
            raise Invalid.at("/kind", "Link your Slack user first: in Slack, click a button on a message from Agency.")
    elif not sender.for_queues:
        raise Invalid.at("/kind", "Only a person can have this kind of channel, under How I am reached.")
    elif isinstance(sender, SlackAppSender) and not SlackApp.objects.filter(queue=owner).exists():
        raise Invalid.at("/kind", "Connect the queue to a Slack app first, under Settings → Slack.")


def _record(event_type: EventType, channel: Channel, actor: Actor) -> None:
    data = {"channel": channel.public_name, "kind": channel.kind, "every_event": channel.every_event}
    record_event(event_type, actor, channel.queue or channel.user, **data)
