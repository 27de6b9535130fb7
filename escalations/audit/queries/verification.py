"""Checks that the log is whole: each event's signature, the chain of seals, and the records that events vouch for."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Count, Exists, Max, Min, OuterRef

from escalations.audit.queries import chain, integrity
from escalations.audit.queries.chain import Head, StoredEvent
from escalations.audit.queries.integrity import Problem
from escalations.events import signatures
from escalations.models import Event
from escalations.models.audit import ChainEnd, Seal

_STEP = 2_000


@dataclass(frozen=True, slots=True)
class Check:
    """How far a check has got."""

    reached: Head
    kept: Head | None
    total: int
    unsealed: int = 0
    done: bool = False
    problem: Problem | None = None


def steps(start: Head, kept: Head | None) -> Iterator[Check]:
    """Only reads, and may run while events are written. The last step is `done`."""
    reached, total = start, chain.head().position
    problem = None
    while reached.position < total and not problem:
        reached, problem = _walk(reached, total, kept)
        if reached.position < total and not problem:
            yield Check(reached, kept, total)
    unsealed = 0
    if not problem:
        unsealed, problem = _check_unsealed(total)
    problem = problem or _short_of(kept, reached) or _cut_end(total) or _first_copy() or integrity.first_without_event()
    yield Check(reached, kept, total, unsealed, done=True, problem=problem)


def _walk(reached: Head, total: int, kept: Head | None) -> tuple[Head, Problem | None]:
    following = Seal.objects.filter(position__gt=reached.position, position__lte=total).order_by("position")
    seals = list(following.values_list("position", "event", "digest")[:_STEP])
    events = {each.pk: each for each in chain.stored(Event.objects.filter(pk__in=[pk for _, pk, _ in seals]))}
    sound: list[StoredEvent] = []
    problem = None if seals else Problem(None, f"The seals after position {reached.position} were removed.")
    for position, pk, digest in seals:
        if problem := _broken_link(reached, Head(position, digest), pk, events.get(pk)):
            break
        if kept and kept.position == position and kept.digest != digest:
            problem = Problem(pk, f"The chain up to event {pk} differs from the head that you kept: it was rewritten.")
            break
        sound.append(events[pk])
        reached = Head(position, digest)
    return reached, integrity.first_mismatch(sound) or problem


def _broken_link(previous: Head, seal: Head, pk: int, event: StoredEvent | None) -> Problem | None:
    if seal.position != previous.position + 1:
        return _gap(previous, seal, pk)
    if event is None:
        return Problem(pk, f"Event {pk} was removed.")
    if signatures.link(previous.digest, seal.position, *event) == seal.digest:
        return _forgery(event)
    if signatures.is_signed(event.facts, event.signature):
        return Problem(pk, f"Event {pk} is out of place: its seal was changed, or an event before it was removed.")
    return _another_key(event) or Problem(pk, f"Event {pk} was changed.")


def _gap(previous: Head, seal: Head, pk: int) -> Problem:
    before = Seal.objects.filter(position=previous.position).values_list("event", flat=True).first() or 0
    count = seal.position - previous.position - 1
    if count == 1 and pk - before == 2:
        lost = "lost its seal" if Event.objects.filter(pk=pk - 1).exists() else "was removed, with its seal"
        return Problem(pk - 1, f"Event {pk - 1} {lost}.")
    after = f"after event {before} and " if before else ""
    return Problem(pk, f"The chain lacks {count:,} of its events {after}before event {pk}: their seals were removed.")


def _forgery(event: StoredEvent) -> Problem | None:
    if signatures.is_signed(event.facts, event.signature):
        return None
    unsigned = f"Event {event.pk} was inserted, or changed before it was sealed: Agency didn’t write it so."
    return _another_key(event) or Problem(event.pk, unsigned)


def _another_key(event: StoredEvent) -> Problem | None:
    if not signatures.is_from_another_key(event.signature):
        return None
    return Problem(
        event.pk,
        f"Event {event.pk} was signed with another secret key, so it can’t be checked. "
        "Use the AGENCY_SECRET_KEY, or the secret-key file, that the server had then. "
        "If that key is lost, `agency audit verify --since-new-key` checks the later events.",
    )


def _check_unsealed(total: int) -> tuple[int, Problem | None]:
    """Those sealed since the check began count among them."""
    sealed = Seal.objects.filter(event=OuterRef("pk"), position__lte=total)
    unsealed = Event.objects.filter(~Exists(sealed)).order_by("pk")
    count, events = 0, chain.stored(unsealed[:_STEP])
    while events:
        if problem := next(filter(None, map(_forgery, events)), None) or integrity.first_mismatch(events):
            return count, problem
        count += len(events)
        events = chain.stored(unsealed.filter(pk__gt=events[-1].pk)[:_STEP]) if len(events) == _STEP else []
    return count, None


def _short_of(kept: Head | None, reached: Head) -> Problem | None:
    if kept is None or kept.position <= reached.position:
        return None
    return Problem(
        None,
        f"The chain ends at position {reached.position}, and the head that you kept is at {kept.position}: "
        "the events at its end were removed.",
    )


def _cut_end(total: int) -> Problem | None:
    """The end may have moved on since the check began, but never back."""
    if not (end := ChainEnd.objects.first()):
        return Problem(None, "The mark of the chain’s end was removed, perhaps with events.") if total else None
    last = Seal.objects.filter(position=end.position).values_list("digest", flat=True).first() or ""
    if end.position >= total and end.signature == signatures.end(end.position, last):
        return None
    if not Event.objects.filter(pk=end.event_id).exists():
        return Problem(end.event_id, f"Event {end.event_id} was removed, with its seal, from the end of the chain.")
    return Problem(end.event_id, f"The chain once ended at event {end.event_id}, and was cut or rewritten there.")


def _first_copy() -> Problem | None:
    alike = Event.objects.values("signature").annotate(count=Count("pk"), original=Min("pk"), copy=Max("pk"))
    for original, copy in alike.filter(count__gt=1).order_by("copy").values_list("original", "copy")[:1]:
        return Problem(copy, f"Event {copy} was inserted: it is a copy of event {original}.")
    return None
