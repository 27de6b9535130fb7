"""The cases that have just reached people or become more severe, for browser notifications."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q

from escalations import clock
from escalations.accounts.access import Member
from escalations.cases.queries import own_snoozes
from escalations.events.types import EventType
from escalations.models import Escalation, Event, Role, Severity
from escalations.models.outages import Outage, OutageMember
from escalations.outages.overview import holds_critical, is_critical

# Longer than the minute to which browsers slow a background tab's timers.
WINDOW = timedelta(minutes=5)
_MAX_CASES = 200


def recent_arrivals(member: Member) -> list[Escalation]:
    """Newest first, in the queues where the member can decide. Like paging, it leaves out what outages may heal."""
    now = clock.now()
    queue_ids = member.queue_ids_with_role(Role.OPERATOR)
    waiting = Escalation.objects.open().filter(waiting_on=None, held_until=None).exclude(snoozed_until__gt=now)
    past_grace = Q(quiet_until=None) | Q(quiet_until__lte=now) | Q(severity=Severity.CRITICAL)
    waiting = waiting.filter(past_grace, ~own_snoozes(member.user), outage=None)
    waiting = waiting.select_related("queue").only(
        "public_id", "kind", "summary", "severity", "fingerprint", "outage", "queue__name"
    )
    # Stopping an outage claims its cases, so that they don't call the person who stopped it.
    taken_on = Q(claim_expires_at__gt=now, outage_member__state=OutageMember.State.LEFT)
    recent = waiting.filter(~taken_on, queue__in=queue_ids, created_at__gt=now - WINDOW)
    opened = recent.order_by("-created_at")[:_MAX_CASES]
    passed = _recent_events(EventType.PASSED, queue_ids)
    raised = filter(_is_rise, _recent_events(EventType.SEVERITY_CHANGED, queue_ids))
    left = Q(pk__in=[event.escalation_id for event in _recent_events(EventType.OUTAGE_LEFT, queue_ids)]) & ~taken_on
    later = waiting.filter(Q(pk__in=[event.escalation_id for event in (*passed, *raised)]) | left)
    return sorted({*opened, *later}, key=lambda escalation: -escalation.pk)


def paging_outages(member: Member) -> list[tuple[Outage, Severity]]:
    """An outage is listed for as long as it pages, so that it notifies once, however its cases come and go."""
    held = Escalation.objects.open().filter(outage=OuterRef("pk"))
    snoozed = Q(snoozed_until__gt=clock.now())
    awake = ~Exists(held.filter(snoozed)) | Exists(held.exclude(snoozed))
    live = Outage.objects.live().filter(awake, queue__in=member.queue_ids_with_role(Role.OPERATOR))
    paging = live.filter(Q(is_paged=True) | is_critical()).select_related("queue")
    return [(outage, Severity.CRITICAL if holds_critical(outage.pk) else Severity.HIGH) for outage in paging]


def _recent_events(type: EventType, queue_ids: list[int]) -> list[Event]:
    # Filtered here, so that the database reads only the end of the type's index.
    latest = Event.objects.filter(type=type).order_by("-pk")[:_MAX_CASES]
    return [event for event in latest if event.queue_id in queue_ids and event.at > clock.now() - WINDOW]


def _is_rise(event: Event) -> bool:
    return Severity[event.data["to"].upper()] > Severity[event.data["from"].upper()]
