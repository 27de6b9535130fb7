"""What is waiting to be sent, what failed, and who was told."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from escalations import clock
from escalations.accounts.access import Member
from escalations.models import Escalation, Heartbeat, Role
from escalations.models.oncall import Channel, Message, Notification, Paging

PAGING_DUTY = "paging"
QUIET_AFTER = timedelta(minutes=1)


@dataclass(frozen=True)
class Paged:
    paging: Paging | None
    notifications: list[Notification]


@dataclass(frozen=True)
class QuietWorker:
    last_seen_at: datetime | None
    has_broker: bool


def sendable() -> QuerySet[Message]:
    pending = Message.objects.filter(state=Message.State.PENDING)
    earlier = pending.filter(channel=OuterRef("channel"), thread=OuterRef("thread"), pk__lt=OuterRef("pk"))
    return pending.filter(Q(thread="") | ~Exists(earlier), due_at__lte=clock.now())


def channels_with_work() -> list[int]:
    free = Channel.objects.filter(busy_until__lte=clock.now())
    return list(free.filter(Exists(sendable().filter(channel=OuterRef("pk")))).values_list("pk", flat=True))


def channels_for(member: Member) -> QuerySet[Channel]:
    """Those that the member may set up: their own, and those of the queues that they administer."""
    administered = member.queue_ids_as(Role.ADMIN)
    channels = Channel.objects.filter(Q(user=member.user) | Q(queue__in=administered))
    return channels.exclude(state=Channel.State.REMOVED).select_related("queue").order_by("id")


def failing_channels(member: Member) -> QuerySet[Channel]:
    """Those that fail the member, or a queue that the member administers."""
    administered = member.queue_ids_as(Role.ADMIN)
    failing = Message.objects.filter(Q(queue__in=administered) | Q(channel__user=member.user), is_failing=True)
    return Channel.objects.filter(pk__in=failing.values("channel")).select_related("user").defer("target", "secret")


def quiet_worker() -> QuietWorker | None:
    last = Heartbeat.objects.filter(duty=PAGING_DUTY).values_list("at", flat=True).first()
    # Without a broker the first beat comes with the server's start, so none is not yet news.
    is_quiet = last < clock.now() - QUIET_AFTER if last else bool(settings.BROKER_URL)
    return QuietWorker(last, bool(settings.BROKER_URL)) if is_quiet else None


def log_of(channel: Channel) -> QuerySet[Message]:
    return channel.messages.select_related("escalation", "event").defer("content").order_by("-id")


def who_was_paged(escalation: Escalation) -> Paged:
    """The latest notifications about it, or about its incident while it was part of that."""
    pagings = Paging.objects.filter(
        Q(ended_at=None) | Q(ended_at__gte=escalation.created_at),
        queue_id=escalation.queue_id,
        key=Paging.key_of(escalation),
        started_at__lte=escalation.closed_at or clock.now(),
    )
    paging = pagings.order_by("started_at").last()
    if paging is None:
        return Paged(None, [])
    notifications = Notification.objects.filter(paging=paging, is_news=True).select_related("channel__user", "message")
    latest = notifications.defer("channel__target", "channel__secret", "message__content").order_by("-id")[:20]
    return Paged(paging, list(latest)[::-1])
