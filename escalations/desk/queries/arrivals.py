"""The cases that have just reached people or become more severe, for browser notifications."""

from datetime import timedelta

from escalations import clock
from escalations.accounts.access import Member
from escalations.events.types import EventType
from escalations.models import Escalation, Event, Role, Severity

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
    passed = _recent_events(EventType.PASSED, queue_ids)
    raised = filter(_is_rise, _recent_events(EventType.SEVERITY_CHANGED, queue_ids))
    later = waiting.filter(pk__in=[event.escalation_id for event in (*passed, *raised)])
    return sorted({*opened, *later}, key=lambda escalation: -escalation.pk)


def _recent_events(type: EventType, queue_ids: list[int]) -> list[Event]:
    # Filtered here, so that the database reads only the end of the type's index.
    latest = Event.objects.filter(type=type).order_by("-pk")[:_MAX_CASES]
    return [event for event in latest if event.queue_id in queue_ids and event.at > clock.now() - WINDOW]


def _is_rise(event: Event) -> bool:
    return Severity[event.data["to"].upper()] > Severity[event.data["from"].upper()]
