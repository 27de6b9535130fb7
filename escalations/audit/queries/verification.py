"""Verify the log: each event's signature, the chain of seals, and the records that events describe."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, Exists, Max, Min, OuterRef

from escalations.audit.queries import chain
from escalations.audit.queries.chain import Head, StoredEvent, load_events
from escalations.audit.queries.integrity import Finding, first_mismatch, first_without_event
from escalations.events import signatures
from escalations.models import Event
from escalations.models.audit import ChainEnd, Seal

_STEP = 2_000


@dataclass(frozen=True, slots=True)
class Check:
    """The progress of a verification. `saved_head` is a head saved from an earlier one."""

    reached: Head
    saved_head: Head | None
    total: int
    unsealed: int = 0
    done: bool = False
    problem: Finding | None = None


def verify_in_steps(start: Head, saved_head: Head | None) -> Iterator[Check]:
    """Verify in steps, the last of which is `done`. Read-only, and safe while events are written."""
    reached = start
    total = chain.head().position
    problem = None
    while reached.position < total and not problem:
        reached, problem = _check_seals(reached, total, saved_head)
        if reached.position < total and not problem:
            yield Check(reached, saved_head, total)
    unsealed = 0
    if not problem:
        unsealed, problem = _check_unsealed(total)
    problem = (
        problem or _check_saved_head(saved_head, reached) or _check_end(total) or _find_copy() or first_without_event()
    )
    yield Check(reached, saved_head, total, unsealed, done=True, problem=problem)


def _check_seals(reached: Head, total: int, saved_head: Head | None) -> tuple[Head, Finding | None]:
    following = Seal.objects.filter(position__gt=reached.position, position__lte=total).order_by("position")
    seals = list(following.values_list("position", "event", "digest")[:_STEP])
    events = {event.pk: event for event in load_events(Event.objects.filter(pk__in=[pk for _, pk, _ in seals]))}
    valid: list[StoredEvent] = []
    problem = None if seals else Finding(None, f"The seals after position {reached.position} were removed.")
    for position, pk, digest in seals:
        if problem := _check_link(reached, Head(position, digest), pk, events.get(pk)):
            break
        if saved_head and saved_head.position == position and saved_head.digest != digest:
            problem = Finding(pk, f"The chain up to event {pk} differs from the head that you kept: it was rewritten.")
            break
        valid.append(events[pk])
        reached = Head(position, digest)
    return reached, first_mismatch(valid) or problem


def _check_link(previous: Head, seal: Head, pk: int, event: StoredEvent | None) -> Finding | None:
    if seal.position != previous.position + 1:
        return _describe_gap(previous, seal, pk)
    if event is None:
        return Finding(pk, f"Event {pk} was removed.")
    if signatures.link(previous.digest, seal.position, *event) == seal.digest:
        return _check_signature(event)
    if signatures.is_signed(event.fields, event.signature):
        return Finding(pk, f"Event {pk} is out of place: its seal was changed, or an event before it was removed.")
    return _check_key(event) or Finding(pk, f"Event {pk} was changed.")


def _describe_gap(previous: Head, seal: Head, pk: int) -> Finding:
    before = Seal.objects.filter(position=previous.position).values_list("event", flat=True).first() or 0
    count = seal.position - previous.position - 1
    if count == 1 and pk - before == 2:
        lost = "lost its seal" if Event.objects.filter(pk=pk - 1).exists() else "was removed, with its seal"
        return Finding(pk - 1, f"Event {pk - 1} {lost}.")
    after = f"after event {before} and " if before else ""
    return Finding(pk, f"The chain lacks {count:,} of its events {after}before event {pk}: their seals were removed.")


def _check_signature(event: StoredEvent) -> Finding | None:
    if signatures.is_signed(event.fields, event.signature):
        return None
    unsigned = f"Event {event.pk} was inserted, or changed before it was sealed: Agency didn’t write it so."
    return _check_key(event) or Finding(event.pk, unsigned)


def _check_key(event: StoredEvent) -> Finding | None:
    if not signatures.is_from_another_key(event.signature):
        return None
    return Finding(
        event.pk,
        f"Event {event.pk} was signed with another secret key, so it can’t be checked. "
        "Use the AGENCY_SECRET_KEY, or the secret-key file, that the server had then. "
        "If that key is lost, `agency audit verify --since-new-key` checks the later events.",
    )


def _check_unsealed(total: int) -> tuple[int, Finding | None]:
    """Check and count the events that had no seal when the verification began."""
    sealed = Seal.objects.filter(event=OuterRef("pk"), position__lte=total)
    unsealed = Event.objects.filter(~Exists(sealed)).order_by("pk")
    count = 0
    events = load_events(unsealed[:_STEP])
    while events:
        if problem := next(filter(None, map(_check_signature, events)), None) or first_mismatch(events):
            return count, problem
        count += len(events)
        events = load_events(unsealed.filter(pk__gt=events[-1].pk)[:_STEP]) if len(events) == _STEP else []
    return count, None


def _check_saved_head(saved_head: Head | None, reached: Head) -> Finding | None:
    if saved_head is None or saved_head.position <= reached.position:
        return None
    return Finding(
        None,
        f"The chain ends at position {reached.position}, and the head that you kept is at {saved_head.position}: "
        "the events at its end were removed.",
    )


def _check_end(total: int) -> Finding | None:
    """Detect truncation. The marker may have advanced since the verification began."""
    if not (end := ChainEnd.objects.first()):
        return Finding(None, "The mark of the chain’s end was removed, perhaps with events.") if total else None
    last = Seal.objects.filter(position=end.position).values_list("digest", flat=True).first() or ""
    if end.position >= total and end.signature == signatures.end(end.position, last):
        return None
    if not Event.objects.filter(pk=end.event_id).exists():
        return Finding(end.event_id, f"Event {end.event_id} was removed, with its seal, from the end of the chain.")
    return Finding(end.event_id, f"The chain once ended at event {end.event_id}, and was cut or rewritten there.")


def _find_copy() -> Finding | None:
    groups = Event.objects.values("signature").annotate(count=Count("pk"), original=Min("pk"), copy=Max("pk"))
    for original, copy in groups.filter(count__gt=1).order_by("copy").values_list("original", "copy")[:1]:
        return Finding(copy, f"Event {copy} was inserted: it is a copy of event {original}.")
    return None
