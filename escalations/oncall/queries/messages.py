from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from escalations import clock
from escalations.accounts.access import Member
from escalations.models import Heartbeat, Role
from escalations.models.oncall import Channel, Message

PAGING_DUTY = "paging"
HEARTBEAT_TIMEOUT = timedelta(minutes=1)


@dataclass(frozen=True)
class MissingWorker:
    last_seen_at: datetime | None
    has_broker: bool


def sendable() -> QuerySet[Message]:
    """Messages that are due and first in their thread."""
    pending = Message.objects.pending()
    earlier = pending.filter(channel=OuterRef("channel"), thread=OuterRef("thread"), pk__lt=OuterRef("pk"))
    return pending.filter(Q(thread="") | ~Exists(earlier), due_at__lte=clock.now())


def ready_channel_ids() -> list[int]:
    free = Channel.objects.filter(busy_until__lte=clock.now())
    return list(free.filter(Exists(sendable().filter(channel=OuterRef("pk")))).values_list("pk", flat=True))


def editable_channels(member: Member) -> QuerySet[Channel]:
    """The member's own channels, and those of the queues that they administer."""
    administered = member.queue_ids_with_role(Role.ADMIN)
    channels = Channel.objects.filter(Q(user=member.user) | Q(queue__in=administered))
    return channels.exclude(state=Channel.State.REMOVED).select_related("queue").order_by("id")


def failing_channels(member: Member) -> QuerySet[Channel]:
    """Channels with a failing message for the member, or for a queue that they administer."""
    administered = member.queue_ids_with_role(Role.ADMIN)
    failing = Message.objects.filter(Q(queue__in=administered) | Q(channel__user=member.user), is_failing=True)
    return Channel.objects.filter(pk__in=failing.values("channel")).select_related("user").defer("target", "secret")


def missing_worker() -> MissingWorker | None:
    last = Heartbeat.objects.filter(duty=PAGING_DUTY).values_list("at", flat=True).first()
    has_broker = bool(settings.BROKER_URL)
    # Without a broker the duty starts with the server, so having no heartbeat yet is normal.
    is_missing = last < clock.now() - HEARTBEAT_TIMEOUT if last else has_broker
    return MissingWorker(last, has_broker) if is_missing else None
