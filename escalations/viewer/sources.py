"""Addresses a picture or a long text inside a stored record by its digest, so that pages can link to it."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, Q
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse

from escalations.accounts.access import Member
from escalations.lib.pictures import Picture, split_pictures
from escalations.lib.redaction import redact
from escalations.models import Attempt, BriefRevision, Decision, Escalation, FollowUp, Task, Transcript
from escalations.models.approvals import Vote
from escalations.models.attachments import Attachment
from escalations.transcripts.entries import split_records
from escalations.transcripts.values import maybe_json

Source = Attempt | BriefRevision | Decision | Escalation | FollowUp | Transcript | Vote


@dataclass(frozen=True, slots=True)
class _Kind:
    model: type[Model]
    task_path: str
    read: Callable[[Any], Any]  # Returns the record's documents, masked.


_KINDS = {
    "attempt": _Kind(Attempt, "task", lambda row: [redact(row.result), row.error, row.operation, row.extra]),
    "brief": _Kind(BriefRevision, "task", lambda row: redact(row.content)),
    "decision": _Kind(Decision, "escalation__task", lambda row: redact([row.message, row.result, row.handoff])),
    "escalation": _Kind(Escalation, "task", lambda row: [row.question, row.summary, row.extra]),
    "question": _Kind(FollowUp, "escalation__task", lambda row: row.question),
    "transcript": _Kind(Transcript, "task", lambda row: row.content),
    "vote": _Kind(Vote, "escalation__task", lambda row: redact(row.content)),
}
_NAMES = {kind.model: name for name, kind in _KINDS.items()}
_ADDRESS = re.compile(rf"({'|'.join(_KINDS)})-([0-9]{{1,18}})-([0-9a-f]{{32}})")


def picture_url(source: Source, picture: Picture) -> str:
    return reverse("picture", args=[_address(source, picture.encoded)])


def text_url(source: Source, text: str) -> str:
    """The URL of the page that shows one of the source's masked strings line by line."""
    return reverse("text", args=[_address(source, text)])


def get_picture_or_404(member: Member, address: str) -> Picture:
    _, strings, digest = _read(member, address)
    for text in strings:
        for part in split_pictures(text):
            if isinstance(part, Picture) and _digest(part.encoded) == digest:
                return part
    raise Http404


def get_text_or_404(member: Member, address: str) -> tuple[Source, str]:
    source, strings, digest = _read(member, address)
    for text in strings:
        if _digest(text) == digest:
            return source, text
    raise Http404


def task_of(record: Source | Attachment) -> Task:
    return record.escalation.task if isinstance(record, Decision | FollowUp | Vote) else record.task


def case_of(record: Source | Attachment) -> Escalation | None:
    """The case that a record came with, or else the first one that could show it."""
    if isinstance(record, Escalation):
        return record
    if isinstance(record, Decision | FollowUp | Vote):
        return record.escalation
    if not isinstance(record, BriefRevision) and record.escalation:
        return record.escalation
    not_over = Q(closed_at=None) | Q(closed_at__gte=record.created_at)
    return record.task.escalations.filter(not_over).order_by("pk").first()


def _address(source: Source, text: str) -> str:
    return f"{_NAMES[type(source)]}-{source.pk}-{_digest(text)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _read(member: Member, address: str) -> tuple[Source, Iterator[str], str]:
    """Return the record, its masked strings and the digest to look for, if the member may see it."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise Http404
    kind = _KINDS[match[1]]
    rows = kind.model._default_manager.filter(**{f"{kind.task_path}__queue_id__in": member.queue_ids})
    row: Any = get_object_or_404(rows.select_related(kind.task_path), pk=match[2])
    return row, _strings(kind.read(row)), match[3]


def _strings(document: Any) -> Iterator[str]:
    """Yield every string, including those in JSON or JSON Lines that a string holds."""
    pending = [document]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending.extend(value.values() if isinstance(value, dict) else value)
        elif isinstance(value, str):
            yield value
            if (parsed := maybe_json(value)) is not value:
                pending.append(parsed)
            elif "{" in value and isinstance(records := split_records(value), list) and records != [value]:
                pending.extend(records)
