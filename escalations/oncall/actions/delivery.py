"""Sends a channel's messages, one at a time, under a lease."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from escalations import clock
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.outbound.errors import DeliveryError, Gone, Rejected, backoff, mask_secrets
from escalations.lib.text import one_line
from escalations.models import Actor
from escalations.models.oncall import Channel, Message, Notification, Paging
from escalations.oncall.message_types import MessageContent, OutgoingMessage, Purpose
from escalations.oncall.queries import message_content
from escalations.oncall.queries.messages import sendable

logger = logging.getLogger("escalations.actions.oncall.delivery")  # Released name: log filters may match it.

ATTEMPTS_BEFORE_BANNER = 3
GIVE_UP_AFTER = timedelta(days=3)
PAUSE_AFTER_FAILURE = timedelta(seconds=1)  # So that a long backlog doesn't hammer a service that is down.

LOG_RETENTION = timedelta(days=30)
PRUNE_CHUNK_SIZE = 500


@dataclass(frozen=True)
class Lease:
    channel_id: int
    token: UUID

    @classmethod
    def take(cls, channel_id: int) -> "Lease | None":
        lease = cls(channel_id, uuid4())
        free = Channel.objects.filter(pk=channel_id, busy_until__lte=clock.now())
        return lease if free.update(lease=lease.token, **busy_for(_lease_length())) else None

    def renew(self) -> bool:
        return bool(self._row().update(**busy_for(_lease_length())))

    def release(self, pause: timedelta) -> None:
        self._row().update(lease=None, **busy_for(pause))

    def _row(self) -> QuerySet[Channel]:
        return Channel.objects.filter(pk=self.channel_id, lease=self.token)


def deliver(lease: Lease) -> None:
    """Send until nothing is due or the channel must pause. After a crash, the lease expires."""
    pause = timedelta(0)
    while not pause and threading.main_thread().is_alive() and (message := _take_message(lease)):
        error = _attempt(message, lease)
        _record_result(message, error)
        pause = message.channel.sender.min_interval
        if error:
            pause = max(pause, PAUSE_AFTER_FAILURE, error.retry_after or pause)
    lease.release(pause)


def busy_for(length: timedelta) -> dict[str, datetime]:
    now = clock.now()
    return {"busy_since": now, "busy_until": now + length}


def _lease_length() -> timedelta:
    return timedelta(seconds=settings.DELIVERY_LEASE_SECONDS)


@transaction.atomic
def _take_message(lease: Lease) -> Message | None:
    if not lease.renew():
        return None
    due = sendable().filter(channel_id=lease.channel_id).select_related("channel").order_by("priority", "due_at", "id")
    message = due.first()
    if message is None:
        return None
    # A claim or a decision can cancel it at any moment.
    if not Message.objects.pending().filter(pk=message.pk).update(tries=F("tries") + 1, tried_at=clock.now()):
        return None
    message.tries += 1
    return message


def _attempt(message: Message, lease: Lease) -> DeliveryError | None:
    channel = message.channel
    if channel.state != Channel.State.ON and message.purpose != Purpose.TEST:
        return Rejected("The channel is turned off.")
    if not channel.target:
        return DeliveryError("The channel can't be decrypted, as the secret key has changed. Add the channel again.")
    try:
        _send_while_renewing(message, lease)
    except DeliveryError as error:
        return error
    except Exception as error:  # Its text may hold the secret, so only its type is logged.
        logger.error("Sending %s raised %s.", message.public_id, type(error).__name__)
        return DeliveryError(f"{type(error).__name__}: {error}")
    return None


def _send_while_renewing(message: Message, lease: Lease) -> None:
    """Keep renewing the lease, so that no second sender starts however slow the service is."""
    with ThreadPoolExecutor(1, thread_name_prefix="send") as pool:
        sending = pool.submit(message.channel.sender.send, _outgoing(message))
        connection.close()  # Otherwise a few hanging channels would exhaust the pool that requests share.
        while not wait([sending], _lease_length().total_seconds() / 5).done:
            lease.renew()
            connection.close()
        sending.result()


def _outgoing(message: Message) -> OutgoingMessage:
    if message.event_id:
        content = message_content.for_event(message.event_id)
    else:
        content = MessageContent.from_json(message.content) if message.content else MessageContent("", "")
    channel = message.channel
    return OutgoingMessage(
        id=message.public_id,
        purpose=Purpose(message.purpose),
        content=content,
        created_at=message.created_at,
        target=channel.target,
        secret=channel.secret,
        thread=message.thread,
        row_id=message.pk,
    )


@transaction.atomic
def _record_result(message: Message, error: DeliveryError | None) -> None:
    # Lock the channel first, as every other write does, to avoid deadlocks.
    channel = Channel.objects.select_for_update(no_key=True).get(pk=message.channel_id)
    if channel.state == Channel.State.REMOVED:
        return
    if error is not None:
        _record_failure(message, channel, error)
        return
    Message.objects.filter(pk=message.pk).update(state=Message.State.SENT, content=None, error="")
    channel.messages.filter(is_failing=True).exclude(state=Message.State.PENDING).update(is_failing=False)
    if channel.state == Channel.State.GONE:
        _set_state(channel, Channel.State.ON, EventType.CHANNEL_ENABLED)
    if message.purpose in (Purpose.PAGE, Purpose.DIGEST):
        data = {"channel": channel.public_name, "person": channel.user and channel.user.username}
        if message.escalation:
            record_event(EventType.PAGED, Actor.system(), message.escalation, **data)
        else:
            record_event(EventType.DIGEST_SENT, Actor.system(), message.queue, **data)


def _record_failure(message: Message, channel: Channel, error: DeliveryError) -> None:
    now = clock.now()
    is_test = message.purpose == Purpose.TEST
    final = is_test or isinstance(error, Rejected) or now - message.created_at > GIVE_UP_AFTER
    reason = mask_secrets(str(error), channel.target, channel.secret, visible=f"{channel.hint} https")
    row = Message.objects.filter(pk=message.pk)
    row.update(
        error=one_line(reason, 300),
        is_failing=not is_test and (final or message.tries >= ATTEMPTS_BEFORE_BANNER),
        due_at=now + max(backoff(message.tries), error.retry_after or timedelta(0)),
    )
    if final:
        row.pending().update(state=Message.State.FAILED, content=None)
    if isinstance(error, Gone) and channel.state == Channel.State.ON:
        _set_state(channel, Channel.State.GONE, EventType.CHANNEL_DISABLED)
        channel.messages.pending().update(state=Message.State.FAILED, content=None, error="The channel is turned off.")


def _set_state(channel: Channel, state: Channel.State, event_type: EventType) -> None:
    Channel.objects.filter(pk=channel.pk).update(state=state)
    record_event(event_type, Actor.system(), channel.queue or channel.user, channel=channel.public_name)


def prune() -> None:
    cutoff = clock.now() - LOG_RETENTION
    # An open alert needs its thread to be resolved.
    live = Notification.objects.filter(message__thread=OuterRef("thread"), paging__ended_at=None)
    messages = Message.objects.filter(Q(thread="") | ~Exists(live), created_at__lt=cutoff)
    for old in (messages.exclude(state=Message.State.PENDING), Paging.objects.filter(ended_at__lt=cutoff)):
        while ids := list(old.order_by("pk").values_list("pk", flat=True)[:PRUNE_CHUNK_SIZE]):
            old.model.objects.filter(pk__in=ids).delete()
