"""On-call's entry points for other features. They write rows in the caller's transaction, and send nothing."""

from datetime import timedelta

from escalations import clock
from escalations.events.types import CHANGE_STANDING, EventType
from escalations.lib.links import absolute_url
from escalations.lib.text import one_line
from escalations.models import Escalation, Event, Membership, Queue, Severity, User, prepared_sql
from escalations.models.oncall import Channel, Message, Paging, StalePaging
from escalations.models.oncall.messages import ALWAYS_PAGED, new_message_id
from escalations.models.outages import Outage
from escalations.oncall.message_types import MessageContent, Purpose
from escalations.oncall.queries.message_content import get_summary
from escalations.oncall.queries.outages import paging_keys

_PERSONAL_ALERT_DURATION = timedelta(hours=1)
_CLOSING = {EventType.DECIDED, EventType.WITHDRAWN}
_FREQUENT = {EventType.OPENED, EventType.JOINED, *_CLOSING}
_AFFECT_PAGING = {
    *_FREQUENT,
    *CHANGE_STANDING,
    EventType.PASSED,
    EventType.CLAIMED,
    EventType.RELEASED,
    EventType.CLAIM_LAPSED,
    EventType.SNOOZED,
    EventType.UNSNOOZED,
    EventType.SEVERITY_CHANGED,
    EventType.DECISION_HELD,
    EventType.DECISION_UNDONE,
    EventType.DECISION_CANCELLED,
    EventType.OUTAGE_JOINED,
    EventType.OUTAGE_LEFT,
}
_AFFECT_APPROVERS = {
    EventType.MEMBER_ADDED,
    EventType.MEMBER_REMOVED,
    EventType.MEMBER_ROLE_CHANGED,
    EventType.CHANNEL_ADDED,
    EventType.CHANNEL_REMOVED,
    EventType.CHANNEL_ENABLED,
    EventType.CHANNEL_DISABLED,
}
# For the users whose ids are in the event's `notify` or `mentioned`.
_PERSONAL_SUBJECTS: dict[str, str] = {
    EventType.DECISION_CANCELLED: "Your decision was cancelled, as the agent withdrew or changed what it asks",
    EventType.CLAIMED: "{actor} took over your claim",
    EventType.ASSIGNED: "{actor} assigned you a case: {text}",
    EventType.COMMENTED: "{actor} mentioned you: {text}",
}


def handle_event(event: Event, setup: prepared_sql.OnCallSetup) -> None:
    """Send the event to the people it concerns and to webhooks that take every event, and mark paging as stale."""
    escalation = event.escalation
    if escalation is None:
        return
    if user_ids := [event.data["notify"]] if "notify" in event.data else event.data.get("mentioned"):
        _notify_people(user_ids, event, escalation)
    if setup.has_event_webhook:
        for channel_id in prepared_sql.event_webhook_ids(escalation.queue_id):
            prepared_sql.insert(_event_message(event, escalation, channel_id))
    may_skip = not setup.exists and escalation.severity < ALWAYS_PAGED and event.type in _FREQUENT
    if may_skip and escalation.approvals_required is None:  # Approvers are paged without a policy.
        return  # Nobody would be paged, so spare each report the insert.
    if event.type in _AFFECT_PAGING:
        stale = StalePaging(
            queue_id=escalation.queue_id,
            key=Paging.get_key(escalation),
            severity=escalation.severity,
            decided_by_person=event.type in _CLOSING and event.actor_type == "operator",
            failed_again=event.type == EventType.JOINED or "restarted" in event.data,
        )
        prepared_sql.insert(stale)
        if event.type == EventType.SEVERITY_CHANGED and escalation.outage_id:  # Its key may have changed.
            _mark_stale(stale.queue_id, {escalation.fingerprint, escalation.incident_key} - {stale.key}, stale.severity)


def handle_setup_event(event: Event) -> None:
    """A change of members or channels can change who is paged for an approval with approvers or a count."""
    if event.type not in _AFFECT_APPROVERS:
        return
    queue_ids = [event.queue_id] if event.queue_id else Membership.objects.filter(user=event.user_id).values("queue")
    approvals = Escalation.objects.open_or_overdue().filter(queue__in=queue_ids, approvals_required__isnull=False)
    StalePaging.objects.bulk_create(
        StalePaging(queue_id=queue_id, key=key, severity=severity)
        for queue_id, key, severity in approvals.values_list("queue", "public_id", "severity")
    )


def review_paging(escalation: Escalation) -> None:
    """Call this before an escalation joins or leaves an outage. Its event then marks only its new paging."""
    _mark_stale(escalation.queue_id, {Paging.get_key(escalation)}, escalation.severity)


def review_outage_paging(outage: Outage) -> None:
    _mark_stale(outage.queue_id, paging_keys(outage), Severity.HIGH)


def _mark_stale(queue_id: int, keys: set[str], severity: int) -> None:
    for key in keys:
        prepared_sql.insert(StalePaging(queue_id=queue_id, key=key, severity=severity))


def handle_event_copies(first: Event, others: list[Event]) -> None:
    """Send webhooks the same event for the rest of an incident. `handle_event(first)` has dealt with paging."""
    if first.escalation and others:
        if first.escalation.outage_id and first.type in _AFFECT_PAGING:
            _review_held(first.escalation)
        webhooks = Channel.objects.filter(queue=first.queue_id, state=Channel.State.ON, every_event=True)
        for channel_id in webhooks.values_list("pk", flat=True):
            escalations = Escalation.objects.only("public_id").in_bulk([event.escalation_id for event in others])
            Message.objects.bulk_create(
                _event_message(event, escalations[event.escalation_id], channel_id) for event in others
            )


def _review_held(escalation: Escalation) -> None:
    """An outage's tasks page under several keys if some are critical."""
    held = Escalation.objects.open().filter(outage=escalation.outage_id, severity=Severity.CRITICAL)
    keys = {escalation.incident_key, *held.values_list("fingerprint", flat=True).distinct()}
    _mark_stale(escalation.queue_id, keys, Severity.HIGH)


def notify_user(user: User, queue: Queue, subject: str, url_path: str, about: Escalation | None = None) -> None:
    """Message each of the user's contact channels immediately, regardless of policies."""
    content = MessageContent(f"[{queue.name}] {subject}", absolute_url(url_path), queue.name).to_json()
    for channel in user.channels.filter(state=Channel.State.ON).defer("target", "secret"):
        common = {"channel": channel, "queue": queue, "escalation": about, "thread": new_message_id()}
        Message.objects.create(purpose=Purpose.PERSONAL, content=content, **common)
        if channel.sender.keeps_alerts:  # Nothing else would ever close its alert.
            Message.objects.create(purpose=Purpose.RESOLVE, due_at=clock.now() + _PERSONAL_ALERT_DURATION, **common)


def handle_new_recipient(queue: Queue) -> None:
    """Review the open escalations that paged nobody because no channel or policy covered them."""
    Paging.objects.filter(queue=queue, state=Paging.State.ACTIVE, steps_taken=0).update(is_unconfirmed=True)
    has_paging = set(Paging.objects.filter(queue=queue, ended_at=None).values_list("key", flat=True))
    waiting = queue.escalations.open().filter(waiting_on=None)
    waiting = waiting.only("queue", "kind", "fingerprint", "outage", "severity", "public_id")
    keys = dict.fromkeys(Paging.get_key(escalation) for escalation in waiting.order_by("-severity", "pk").iterator())
    StalePaging.objects.bulk_create(
        StalePaging(queue=queue, key=key, severity=Severity.LOW) for key in keys if key not in has_paging
    )


def _notify_people(user_ids: list[int], event: Event, escalation: Escalation) -> None:
    comment_id = event.data.get("comment")
    text = escalation.comments.get(pk=comment_id).text if comment_id else get_summary(escalation)
    subject = _PERSONAL_SUBJECTS[event.type].format(actor=event.actor_name, text=one_line(text, 300))
    for user in User.objects.filter(pk__in=user_ids):
        notify_user(user, escalation.queue, subject, escalation.get_absolute_url(), about=escalation)


def _event_message(event: Event, escalation: Escalation, channel_id: int) -> Message:
    return Message(
        channel_id=channel_id,
        queue_id=event.queue_id,
        escalation=escalation,
        event=event,
        purpose=Purpose.EVENT,
        thread=escalation.public_id,
        priority=Message.Priority.EVENT,
        created_at=event.at,
    )
