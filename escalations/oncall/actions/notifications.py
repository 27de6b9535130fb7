"""Decides whether a channel hears of something at once or in its next digest."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from escalations import clock
from escalations.models import Queue, Severity
from escalations.models.oncall import Channel, Message, Notification, Paging
from escalations.models.oncall.messages import new_message_id
from escalations.oncall.content import Purpose
from escalations.oncall.queries import contents
from escalations.oncall.queries.open_cases import OpenCases

# A channel gets this many pages a minute one by one, and as many critical ones again. More than that is a flood.
PAGES_PER_MINUTE = 5
MINUTE = timedelta(minutes=1)


class Outbox:
    """Collects one turn's notifications, so that a flood is saved in a few statements."""

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        self.now = clock.now()
        self._pages: list[tuple[Paging, OpenCases, Channel, bool]] = []
        self._growth: list[tuple[Paging, Channel]] = []
        self._recent: dict[tuple[int, bool], int] = {}

    def page(self, paging: Paging, cases: OpenCases, channels: list[Channel], *, afresh: bool) -> None:
        self._pages += [(paging, cases, channel, afresh) for channel in channels]

    def mention_growth(self, paging: Paging, channels: list[Channel]) -> None:
        # Where an alert stays open, it already says that someone is needed.
        self._growth += [(paging, channel) for channel in channels if not channel.sender.keeps_alerts]

    def save(self) -> None:
        notifications = [self._news(paging, cases, channel, afresh) for paging, cases, channel, afresh in self._pages]
        waiting = Notification.objects.filter(paging__in=[paging for paging, _ in self._growth], message=None)
        mentioned = set(waiting.values_list("paging_id", "channel_id"))
        notifications += [
            Notification(paging=paging, channel=channel, is_news=False, is_urgent=False, due_at=self.now + MINUTE)
            for paging, channel in self._growth
            if (paging.pk, channel.pk) not in mentioned
        ]
        Notification.objects.bulk_create(notifications)

    def _news(self, paging: Paging, cases: OpenCases, channel: Channel, afresh: bool) -> Notification:
        urgent = paging.severity == Severity.CRITICAL
        notification = Notification(paging=paging, channel=channel, is_news=True, is_urgent=urgent)
        if self._count(channel, urgent) > PAGES_PER_MINUTE:
            notification.due_at = self.now if urgent else self.now + MINUTE
            return notification
        priority = Message.Priority.CRITICAL if urgent else Message.Priority.ORDINARY
        common = {"channel": channel, "queue": self.queue, "escalation_id": cases.oldest_id, "priority": priority}
        if channel.sender.keeps_alerts:
            common["thread"] = paging.thread
            # A trigger doesn't ring for an alert that is open, so close that one first.
            if afresh and Message.objects.filter(channel=channel, thread=paging.thread).exists():
                Message.objects.create(purpose=Purpose.RESOLVE, **common)
        content = contents.page(self.queue, cases).to_json()
        notification.message = Message.objects.create(purpose=Purpose.PAGE, content=content, **common)
        return notification

    def _count(self, channel: Channel, urgent: bool) -> int:
        """Counts one more. Bundled ones count too, so a flood stays a digest for as long as it lasts."""
        if (channel.pk, urgent) not in self._recent:
            recent = channel.notifications.filter(is_news=True, is_urgent=urgent, created_at__gt=self.now - MINUTE)
            self._recent[channel.pk, urgent] = recent[:PAGES_PER_MINUTE].count()
        self._recent[channel.pk, urgent] += 1
        return self._recent[channel.pk, urgent]


def send_due_digests() -> None:
    """A channel gets one digest a minute. New critical ones have digests of their own, as fast as it takes them."""
    now = clock.now()
    digests = Message.objects.filter(channel=OuterRef("channel"), purpose=Purpose.DIGEST)
    unsent = Q(state=Message.State.PENDING)
    recent = digests.filter(unsent | Q(tried_at__gt=now - MINUTE), priority=Message.Priority.ORDINARY)
    untried = digests.filter(unsent, tries=0, priority=Message.Priority.CRITICAL)
    may_go = (Q(is_urgent=False) & ~Exists(recent)) | (Q(is_urgent=True) & ~Exists(untried))
    due = Notification.objects.filter(may_go, due_at__lte=now)
    for queue_id, channel_id, urgent in list(due.values_list("paging__queue", "channel", "is_urgent").distinct()):
        _bundle(queue_id, channel_id, urgent=urgent)


@transaction.atomic
def _bundle(queue_id: int, channel_id: int, *, urgent: bool) -> None:
    queue = Queue.objects.lock(queue_id)
    waiting = Notification.objects.filter(
        channel_id=channel_id, paging__queue=queue, is_urgent=urgent, due_at__isnull=False
    )
    if not waiting.filter(due_at__lte=clock.now()).exists():
        return  # Another worker was first.
    channel = Channel.objects.get(pk=channel_id)
    pagings = Paging.objects.filter(pk__in=waiting.values("paging"))
    content = contents.digest(queue, pagings)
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
