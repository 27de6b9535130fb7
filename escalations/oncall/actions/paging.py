"""What other actions owe to on-call. These run inside their transactions, and only ever insert rows."""

from dataclasses import dataclass

from escalations.events.types import EventType
from escalations.lib import prepared_sql
from escalations.lib.links import absolute_url
from escalations.models import Escalation, Event, Queue, User
from escalations.models.oncall import Channel, Message, Paging, StalePaging
from escalations.oncall.content import MessageContent, Purpose

_CLOSING = {EventType.DECIDED, EventType.WITHDRAWN}
_TELLING = {
    EventType.CLAIMED,
    EventType.RELEASED,
    EventType.CLAIM_LAPSED,
    EventType.SNOOZED,
    EventType.UNSNOOZED,
    EventType.SEVERITY_CHANGED,
}
_CHANNELS_AND_POLICIES = (
    "SELECT id, every_event FROM escalations_channel WHERE queue_id = %s AND state = 'on' "
    "UNION ALL SELECT id, FALSE FROM escalations_policy WHERE queue_id = %s"
)


@dataclass(frozen=True, slots=True)
class _Listeners:
    exist: bool
    for_every_event: list[int]


def start(escalation: Escalation) -> None:
    """The escalation has reached the people."""
    if _listeners(escalation).exist:
        _mark_stale(escalation, decided_by_person=False)


def handle_event(event: Event) -> None:
    """Something happened to an escalation."""
    escalation = event.escalation
    if escalation is None or not (listeners := _listeners(escalation)).exist:
        return
    for channel_id in listeners.for_every_event:
        prepared_sql.insert(_about(event, escalation, channel_id))
    if event.type in _CLOSING:
        _mark_stale(escalation, decided_by_person=event.actor_type == "operator")
    elif event.type in _TELLING:
        _mark_stale(escalation, decided_by_person=False)


def handle_event_copies(first: Event, others: list[Event]) -> None:
    """The same happened to the rest of an incident. `follow(first)` saw to paging, but webhooks are owed each event."""
    if first.escalation and others:
        for channel_id in _listeners(first.escalation).for_every_event:
            escalations = Escalation.objects.only("public_id").in_bulk([event.escalation_id for event in others])
            Message.objects.bulk_create(_about(each, escalations[each.escalation_id], channel_id) for each in others)


def notify_user(user: User, queue: Queue, subject: str, url_path: str) -> None:
    """One message to each of a person's contact channels, at once and outside any policy."""
    content = MessageContent(f"[{queue.name}] {subject}", absolute_url(url_path), queue.name).to_json()
    channel_ids = user.channels.filter(state=Channel.State.ON).values_list("pk", flat=True)
    Message.objects.bulk_create(
        Message(channel_id=channel_id, queue=queue, purpose=Purpose.PERSONAL, content=content)
        for channel_id in channel_ids
    )


def _listeners(escalation: Escalation) -> _Listeners:
    """One query, kept on the instance: a report comes here several times, and each action loads its own."""
    if Escalation.queue.is_cached(escalation) and not escalation.queue.may_page:
        return _Listeners(False, [])
    if "_listeners" not in vars(escalation):
        rows = prepared_sql.execute(_CHANNELS_AND_POLICIES, [escalation.queue_id] * 2)
        vars(escalation)["_listeners"] = _Listeners(bool(rows), [pk for pk, every_event in rows if every_event])
    listeners: _Listeners = vars(escalation)["_listeners"]
    return listeners


def _mark_stale(escalation: Escalation, *, decided_by_person: bool) -> None:
    mark = StalePaging(
        queue_id=escalation.queue_id,
        key=Paging.key_of(escalation),
        severity=escalation.severity,
        decided_by_person=decided_by_person,
    )
    prepared_sql.insert(mark)


def _about(event: Event, escalation: Escalation, channel_id: int) -> Message:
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
