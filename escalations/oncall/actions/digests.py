"""Decides whether a notification is sent immediately or in the channel's next digest."""

from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from escalations import clock
from escalations.models import Queue, Severity
from escalations.models.oncall import Channel, Message, Notification, Paging
from escalations.models.oncall.messages import new_message_id
from escalations.oncall.message_types import Purpose
from escalations.oncall.queries import message_content
from escalations.oncall.queries.open_cases import OpenCases

# Individual pages per channel, with critical ones counted separately. The rest go in a digest.
PAGES_PER_MINUTE = 5
MINUTE = timedelta(minutes=1)


class Outbox:
    """Collects one planning pass's notifications, to save them in bulk."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.now = clock.now()
        self._pages: list[tuple[Paging, OpenCases, Channel, bool]] = []
        self._growth: list[tuple[Paging, Channel]] = []
        self._recent: dict[tuple[int, bool], int] = {}

    def page(self, paging: Paging, cases: OpenCases, channels: list[Channel], *, new_alert: bool) -> None:
        self._pages += [(paging, cases, channel, new_alert) for channel in channels]

    def channel_ids(self, paging: Paging) -> set[int]:
        """The channels that this pass pages for it."""
        return {channel.pk for each, _, channel, _ in self._pages if each is paging}

    def mention_growth(self, paging: Paging, channels: list[Channel]) -> None:
        # An open alert already says that someone is needed, and an edited message shows the growth itself.
        told = [channel for channel in channels if not (channel.sender.keeps_alerts or channel.sender.updates_messages)]
        self._growth += [(paging, channel) for channel in told]

    def save(self) -> None:
        notifications = [self._notify(*page) for page in self._pages]
        waiting = Notification.objects.filter(paging__in=[paging for paging, _ in self._growth], message=None)
        mentioned = set(waiting.values_list("paging_id", "channel_id"))
        notifications += [
            Notification(paging=paging, channel=channel, is_news=False, is_urgent=False, due_at=self.now + MINUTE)
            for paging, channel in self._growth
            if (paging.pk, channel.pk) not in mentioned
        ]
        Notification.objects.bulk_create(notifications)

    def _notify(self, paging: Paging, cases: OpenCases, channel: Channel, new_alert: bool) -> Notification:
        urgent = paging.severity == Severity.CRITICAL
        notification = Notification(paging=paging, alert=paging.alert, channel=channel, is_news=True, is_urgent=urgent)
        if self._count_page(channel, urgent) > PAGES_PER_MINUTE:
            notification.due_at = self.now if urgent else self.now + MINUTE
            return notification
        priority = Message.Priority.CRITICAL if urgent else Message.Priority.ORDINARY
        common = {"channel": channel, "queue": self.queue, "escalation_id": cases.worst_id, "priority": priority}
        if channel.sender.keeps_alerts:
            common["thread"] = paging.thread
            # Triggering an open alert notifies nobody, so resolve it first.
            if new_alert and Message.objects.filter(channel=channel, thread=paging.thread).exists():
                Message.objects.create(purpose=Purpose.RESOLVE, **common)
        page = message_content.for_page(self.queue, cases)
        content = (replace(page, subject=f"{page.subject} ({cases.note})") if cases.note else page).to_json()
        notification.message = Message.objects.create(purpose=Purpose.PAGE, content=content, **common)
        return notification

    def _count_page(self, channel: Channel, urgent: bool) -> int:
        """Count a page and return the last minute's total. It includes digested pages, so a storm stays in digests."""
        key = (channel.pk, urgent)
        if key not in self._recent:
            recent = channel.notifications.filter(_in_last_minute("created_at"), is_news=True, is_urgent=urgent)
            self._recent[key] = recent[:PAGES_PER_MINUTE].count()
        self._recent[key] += 1
        return self._recent[key]


def _in_last_minute(field: str) -> Q:
    """It has an upper bound too, in case the clock was set back."""
    now = clock.now()
    return Q(**{f"{field}__gt": now - MINUTE, f"{field}__lt": now + MINUTE})


def create_due_digests() -> None:
    """Create at most one digest a minute per channel, and critical digests as fast as the channel accepts them."""
    now = clock.now()
    digests = Message.objects.filter(channel=OuterRef("channel"), purpose=Purpose.DIGEST)
    unsent = Q(state=Message.State.PENDING)
    recent = digests.filter(unsent | _in_last_minute("tried_at"), priority=Message.Priority.ORDINARY)
    unattempted = digests.filter(unsent, tries=0, priority=Message.Priority.CRITICAL)
    allowed = (Q(is_urgent=False) & ~Exists(recent)) | (Q(is_urgent=True) & ~Exists(unattempted))
    due = Notification.objects.filter(allowed, due_at__lte=now)
    for queue_id, channel_id, urgent in due.values_list("paging__queue", "channel", "is_urgent").distinct():
        _create_digest(queue_id, channel_id, urgent=urgent)


@transaction.atomic
def _create_digest(queue_id: int, channel_id: int, *, urgent: bool) -> None:
    queue = Queue.objects.lock(queue_id)
    waiting = Notification.objects.filter(
        channel_id=channel_id, paging__queue=queue, is_urgent=urgent, due_at__isnull=False
    )
    if not waiting.filter(due_at__lte=clock.now()).exists():
        return  # Another worker got here first.
    channel = Channel.objects.get(pk=channel_id)
    content = message_content.for_digest(queue, Paging.objects.filter(pk__in=waiting.values("paging")))
    if content is None or channel.state != Channel.State.ON:
        waiting.delete()
        return
    public_id = new_message_id()
    message = Message.objects.create(
        public_id=public_id,
        channel=channel,
        queue=queue,
        purpose=Purpose.DIGEST,
        content=content.to_json(),
        thread=public_id,
        priority=Message.Priority.CRITICAL if urgent else Message.Priority.ORDINARY,
    )
    waiting.update(message=message, due_at=None)
