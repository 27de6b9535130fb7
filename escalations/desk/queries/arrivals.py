"""The cases that have just reached people, for browser notifications."""

from datetime import timedelta

from escalations import clock
from escalations.accounts.access import Member
from escalations.events.types import EventType
from escalations.models import Escalation, Event, Role

# Longer than the minute to which browsers slow a background tab's timers.
WINDOW = timedelta(minutes=5)
_MAX_CASES = 200


def recent_arrivals(member: Member) -> list[Escalation]:
    """Newest first, in the queues where the member can decide."""
    now = clock.now()
    queue_ids = member.queue_ids_with_role(Role.OPERATOR)
    waiting = Escalation.objects.open().filter(waiting_on=None, held_until=None).exclude(snoozed_until__gt=now)
    waiting = waiting.select_related("queue").only(
        "public_id", "kind", "summary", "severity", "fingerprint", "queue__name"
    )
    opened = waiting.filter(queue__in=queue_ids, created_at__gt=now - WINDOW).order_by("-created_at")[:_MAX_CASES]
    passes = Event.objects.filter(type=EventType.PASSED).order_by("-pk").values_list("escalation", "queue", "at")
    passed_ids = [pk for pk, queue_id, at in passes[:_MAX_CASES] if queue_id in queue_ids and at > now - WINDOW]
    return sorted({*opened, *waiting.filter(pk__in=passed_ids)}, key=lambda escalation: -escalation.pk)
