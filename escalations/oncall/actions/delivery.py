"""Sends a channel's messages, one at a time, under a lease."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from escalations import clock
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.outbound.errors import DeliveryError, Gone, Rejected, backoff, without_secrets
from escalations.lib.text import one_line
from escalations.models import Actor
from escalations.models.oncall import Channel, Message, Notification, Paging
from escalations.oncall.content import MessageContent, OutgoingMessage, Purpose
from escalations.oncall.queries import contents
from escalations.oncall.queries.messages import sendable

logger = logging.getLogger("escalations.actions.oncall.delivery")  # Released name: log filters may match it.

TRIES_BEFORE_BANNER = 3
GIVE_UP_AFTER = timedelta(days=3)
REST_AFTER_FAILURE = timedelta(seconds=1)  # So that a long backlog doesn't hammer a service that is down.

KEPT_FOR = timedelta(days=30)
_AT_A_TIME = 500


@dataclass(frozen=True)
class Lease:
    channel_id: int
    token: UUID

    @classmethod
    def take(cls, channel_id: int) -> "Lease | None":
        lease, now = cls(channel_id, uuid4()), clock.now()
        free = Channel.objects.filter(pk=channel_id, busy_until__lte=now)
        return lease if free.update(lease=lease.token, busy_until=now + _lease_length()) else None

    def renew(self) -> bool:
        return bool(self._row().update(busy_until=clock.now() + _lease_length()))

    def give_back(self, rest: timedelta) -> None:
        self._row().update(lease=None, busy_until=clock.now() + rest)

    def _row(self) -> QuerySet[Channel]:
        return Channel.objects.filter(pk=self.channel_id, lease=self.token)


def deliver(lease: Lease) -> None:
    """Goes on until nothing is due or the channel must rest. After a crash, the lease lapses by itself."""
    rest = timedelta(0)
    while not rest and threading.main_thread().is_alive() and (message := _take_message(lease)):
        failure = _try(message, lease)
        _record(message, failure)
        rest = message.channel.sender.gap
        if failure:
            rest = max(rest, REST_AFTER_FAILURE, failure.retry_after or rest)
    lease.give_back(rest)


def _lease_length() -> timedelta:
    return timedelta(seconds=settings.DELIVERY_LEASE_SECONDS)


@transaction.atomic
def _take_message(lease: Lease) -> Message | None:
    if not lease.renew():
        return None
    due = sendable().filter(channel_id=lease.channel_id).select_related("channel").order_by("priority", "due_at", "id")
    message = due.first()
    if message is None or not _if_pending(message).update(tries=F("tries") + 1, tried_at=clock.now()):
        return None
    message.tries += 1
    return message


def _try(message: Message, lease: Lease) -> DeliveryError | None:
    channel = message.channel
    if channel.state != Channel.State.ON and message.purpose != Purpose.TEST:
        return Rejected("The channel is turned off.")
    if not channel.target:
        return DeliveryError("The channel can't be decrypted, as the secret key has changed. Add the channel again.")
    try:
        _send_while_renewing(channel, _outgoing(message), lease)
    except DeliveryError as failure:
        return failure
    except Exception as error:  # Its text may hold the secret, so only its type is logged.
        logger.error("Sending %s raised %s.", message.public_id, type(error).__name__)
        return DeliveryError(f"{type(error).__name__}: {error}")
    return None


def _send_while_renewing(channel: Channel, outgoing: OutgoingMessage, lease: Lease) -> None:
    """However slow the service is, no second sender starts while this one lives."""
    with ThreadPoolExecutor(1, thread_name_prefix="send") as pool:
        sending = pool.submit(channel.sender.send, outgoing)
        connection.close()  # Otherwise a few hanging channels would exhaust the pool that requests share.
        while not wait([sending], _lease_length().total_seconds() / 5).done:
            lease.renew()
            connection.close()
        sending.result()


def _outgoing(message: Message) -> OutgoingMessage:
    if message.event_id:
        content = contents.event(message.event_id)
    else:
        content = MessageContent.from_json(message.content) if message.content else MessageContent("", "")
    channel, purpose = message.channel, Purpose(message.purpose)
    return OutgoingMessage(
        message.public_id, purpose, content, message.created_at, channel.target, channel.secret, message.thread
    )


@transaction.atomic
def _record(message: Message, failure: DeliveryError | None) -> None:
    # The channel's row first, as in every other write, so that none can deadlock.
    channel = Channel.objects.select_for_update(no_key=True).get(pk=message.channel_id)
    if channel.state == Channel.State.REMOVED:
        return
    if failure is None:
        _record_success(message, channel)
    else:
        _record_failure(message, channel, failure)


def _record_success(message: Message, channel: Channel) -> None:
    Message.objects.filter(pk=message.pk).update(state=Message.State.SENT, content=None, error="")
    channel.messages.filter(is_failing=True).exclude(state=Message.State.PENDING).update(is_failing=False)
    if channel.state == Channel.State.GONE:
        _turn(channel, Channel.State.ON, EventType.CHANNEL_ENABLED)
    if message.purpose in (Purpose.PAGE, Purpose.DIGEST):
        told = {"channel": channel.public_name, "person": channel.user and channel.user.username}
        if message.escalation:
            record_event(EventType.PAGED, Actor.system(), message.escalation, **told)
        else:
            record_event(EventType.DIGEST_SENT, Actor.system(), message.queue, **told)


def _record_failure(message: Message, channel: Channel, failure: DeliveryError) -> None:
    now, is_test = clock.now(), message.purpose == Purpose.TEST
    final = is_test or isinstance(failure, Rejected) or now - message.created_at > GIVE_UP_AFTER
    reason = without_secrets(str(failure), channel.target, channel.secret, shown=f"{channel.hint} https")
    Message.objects.filter(pk=message.pk).update(
        error=one_line(reason, 300),
        is_failing=not is_test and (final or message.tries >= TRIES_BEFORE_BANNER),
        due_at=now + max(backoff(message.tries), failure.retry_after or timedelta(0)),
    )
    if final:
        _if_pending(message).update(state=Message.State.FAILED, content=None)
    if isinstance(failure, Gone) and channel.state == Channel.State.ON:
        _turn(channel, Channel.State.GONE, EventType.CHANNEL_DISABLED)
        backlog = channel.messages.filter(state=Message.State.PENDING)
        backlog.update(state=Message.State.FAILED, content=None, error="The channel is turned off.")


def _turn(channel: Channel, state: Channel.State, event_type: EventType) -> None:
    Channel.objects.filter(pk=channel.pk).update(state=state)
    record_event(event_type, Actor.system(), channel.queue or channel.user, channel=channel.public_name)


def _if_pending(message: Message) -> QuerySet[Message]:
    """It may be dropped at any moment, when its escalation is claimed or decided."""
    return Message.objects.filter(pk=message.pk, state=Message.State.PENDING)


def prune() -> None:
    cutoff = clock.now() - KEPT_FOR
    # An alert that is still open needs its thread, to be resolved.
    live = Notification.objects.filter(message__thread=OuterRef("thread"), paging__ended_at=None)
    messages = Message.objects.filter(Q(thread="") | ~Exists(live), created_at__lt=cutoff)
    for old in (messages.exclude(state=Message.State.PENDING), Paging.objects.filter(ended_at__lt=cutoff)):
        while ids := list(old.order_by("pk").values_list("pk", flat=True)[:_AT_A_TIME]):
            old.model.objects.filter(pk__in=ids).delete()
