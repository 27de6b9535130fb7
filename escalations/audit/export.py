"""Streams escalations as CSV or JSON Lines, with their secrets masked."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from django.db import transaction
from django.http import HttpRequest

from escalations import clock
from escalations.accounts.access import Member
from escalations.approvals import serializers as approvals
from escalations.approvals.actions.votes import needs_votes
from escalations.attachments import queries as attachments
from escalations.cases import listing, queries, serializers
from escalations.cases.actions import deadlines
from escalations.cases.filters import matching
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.lib.filters import Filters
from escalations.lib.json import codec
from escalations.lib.links import absolute_url
from escalations.lib.pagination import paginate
from escalations.lib.redaction import redact
from escalations.lib.streaming import split_by_size
from escalations.lib.text import clip, storable
from escalations.models import Actor, Attempt, Decision, Escalation, EscalationQuerySet, Queue, State
from escalations.search.actions import index_in_steps

FORMATS = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}
_COLUMNS = (
    *("id", "url", "created_at", "queue", "agent", "task_id", "kind", "state", "severity", "reason", "error_class"),
    *("fingerprint", "summary", "question", "labels", "attempt_count", "first_claimed_at", "closed_at", "action"),
    *("decided_by", "decided_by_type", "decided_by_id", "via", "decided_at", "last_attempt_seen", "message", "note"),
    *("fetched_at", "outcome", "brief", "decided_brief", "result", "handoff", "follow_up_question", "follow_up_brief"),
    *("call_edited", "approved_by", "approvals_required"),
)
_IDS_A_QUERY = 5_000
_CHUNK_SIZE = 50
_ATTEMPTS_A_QUERY = 500
_LARGE_FIELDS = (
    *("question", "brief__content", "decision__message", "decision__result", "decision__handoff"),
    *("decision__brief__content", "decision__follow_up__brief__content"),
)
_MAX_CELL = 32_000  # A spreadsheet breaks the row at 32,767.
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")


def start_export(member: Member | None, filters: Filters, format: str, *, full: bool = False) -> EscalationQuerySet:
    """Record the export in each queue that it reads, and return its rows. Without a member, it reads every queue."""
    if full and format != "jsonl":
        raise Invalid.at("/format", "Attempts and transcripts don't fit in CSV. Use the format jsonl.")
    if member is None:
        deadlines.enforce_all()
    else:
        listing.catch_up(member, filters)
    logged = {name: _for_log(name, value) for name, value in filters.items()}
    options = {"full": True} if full else {}
    actor = Actor.user(member.user) if member else Actor.command()
    with transaction.atomic():
        for queue in member.queues if member else Queue.objects.all():
            if filters.get("queue") in (None, queue.name):
                record_event(EventType.QUEUE_EXPORTED, actor, queue, format=format, filters=logged, **options)
    return matching(member, filters)


def _for_log(name: str, value: Any) -> Any:
    if name in ("q", "label"):  # They may quote a task's content, which could never be erased from the log.
        return f"sha256:{codec.digest(value)[:16]}"
    return clip(redact(value), 200) if isinstance(value, str) else value


def catch_up_index(filters: Filters) -> Iterator[str]:
    """Run this before reading the rows, so that a search misses nothing. It yields "" after each step."""
    if "q" in filters:
        yield from ("" for _ in index_in_steps())


def header(format: str) -> str:
    return _csv_line(_COLUMNS) if format == "csv" else ""


def lines(escalations: EscalationQuerySet, format: str, request: HttpRequest | None = None) -> Iterator[str]:
    for escalation in _read(escalations):
        record = _record(escalation, request)
        yield _csv_line(_cells(record)) if format == "csv" else _json(record) + "\n"


def full_lines(escalations: EscalationQuerySet, request: HttpRequest | None = None) -> Iterator[Iterator[str]]:
    """JSON Lines with attempts and transcripts. Each line comes in pieces, because its size has no limit."""
    return (_full_line(escalation, request) for escalation in _read(escalations))


def _read(escalations: EscalationQuerySet) -> Iterator[Escalation]:
    """Read in short queries: an open cursor would keep a connection, and stop SQLite from emptying its WAL."""
    rows = Escalation.objects.order_by("-created_at", "-pk")
    whole = rows.select_related("queue", "agent", "task", "brief", "decision__brief", "decision__follow_up__brief")
    whole = whole.defer("result_schema", "on_timeout", "extra", "queue__error_lines")
    ids = _ids(escalations)
    while chunk := list(islice(ids, _CHUNK_SIZE)):
        for batch in split_by_size(rows.filter(pk__in=chunk), *_LARGE_FIELDS):
            yield from map(deadlines.enforce, whole.filter(pk__in=batch))


def _ids(escalations: EscalationQuerySet) -> Iterator[int]:
    keys: Any = escalations.values_list("created_at", "pk", named=True)
    cursor = None
    while True:
        page = paginate(keys, cursor, _IDS_A_QUERY)
        yield from (key.pk for key in page.items)
        if not (cursor := page.next_cursor):
            return


def _record(escalation: Escalation, request: HttpRequest | None) -> dict[str, Any]:
    return {
        "id": escalation.public_id,
        "url": absolute_url(escalation.get_absolute_url(), request),
        "created_at": escalation.created_at,
        "queue": escalation.queue.name,
        "agent": escalation.agent.name,
        "task_id": escalation.task.name,
        "kind": escalation.kind,
        "state": escalation.state,
        "severity": escalation.get_severity_display(),
        "reason": escalation.reason,
        "error_class": escalation.error_class or None,
        "fingerprint": escalation.fingerprint or None,
        "summary": escalation.summary,
        "question": escalation.question or None,
        "labels": escalation.labels,
        "attempt_count": escalation.task.attempt_count,
        "first_claimed_at": escalation.first_claimed_at,
        "closed_at": escalation.closed_at,
        "fetched_at": escalation.fetched_at,
        "outcome": escalation.outcome or None,
        "brief": redact(escalation.brief.content),
        "decision": _decision(escalation.decision) if escalation.state == State.DECIDED else None,
        "follow_up": serializers.follow_up(escalation, own=False),
        "approvals_required": escalation.approvals_required,
    }


def _decision(decision: Decision) -> dict[str, Any]:
    decider_id = None if decision.decided_by_id is None else str(decision.decided_by_id)
    return {
        "action": decision.action,
        "decided_by": {"type": decision.decided_by_type, "id": decider_id, "name": decision.decided_by_name},
        "via": decision.via,
        "decided_at": decision.decided_at,
        "last_attempt_seen": decision.last_attempt_seen,
        "message": redact(decision.message) or None,
        "note": decision.note or None,
        "result": redact(decision.result),
        "brief": redact(decision.brief.content) if decision.brief else None,
        "handoff": redact(decision.handoff),
        "call_edited": decision.escalation.call_edited,
        "approved_by": _approved_by(decision),
    }


def _approved_by(decision: Decision) -> list[dict[str, Any]] | None:
    if not needs_votes(decision.escalation, decision):
        return None
    return [{"id": str(each.voter_id)} | approvals.vote(each) for each in decision.escalation.votes.order_by("pk")]


def _full_line(escalation: Escalation, request: HttpRequest | None) -> Iterator[str]:
    moment, last_attempt = _cutoff(escalation)
    attached = serializers.attached(request, escalation, attachments.seen_at(moment, last_attempt))
    yield _json(_record(escalation, request) | attached | {"attempts": []}).removesuffix("]}")
    for index, attempt in enumerate(_attempts(escalation, last_attempt)):
        yield ("," if index else "") + _json(serializers.attempt(attempt, own=False))
    transcript = queries.transcript_seen(escalation, moment, last_attempt)
    yield f'],"transcript":{_json(transcript and transcript.content)}}}\n'


def _cutoff(escalation: Escalation) -> tuple[datetime, int]:
    """The time and the last attempt of the "As decided" page. An evaluation set must not hold what came later."""
    if escalation.state == State.OPEN:
        return clock.now(), escalation.task.attempt_count
    if escalation.state == State.DECIDED:
        return queries.chosen_at(escalation), escalation.decision.last_attempt_seen
    return queries.chosen_at(escalation), queries.last_attempt_before_closing(escalation)


def _attempts(escalation: Escalation, last: int) -> Iterator[Attempt]:
    attempts = escalation.task.attempts.filter(number__lte=last).order_by("number")
    for start in range(0, last, _ATTEMPTS_A_QUERY):
        page = attempts.filter(number__range=(start + 1, start + _ATTEMPTS_A_QUERY))
        for batch in split_by_size(page, "result", "error", "operation", "evidence", "extra"):
            yield from attempts.filter(pk__in=batch)


def _json(value: Any) -> str:
    """Escapes three more characters that some readers treat as line ends."""
    text = codec.dumps(value)
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _cells(record: dict[str, Any]) -> Iterator[str]:
    flat = (record["decision"] or {}) | record
    if decision := record["decision"]:
        decider = decision["decided_by"]
        flat |= {"decided_by": decider["name"], "decided_by_type": decider["type"], "decided_by_id": decider["id"]}
        flat["decided_brief"] = decision["brief"]
        flat["approved_by"] = ", ".join(vote["name"] for vote in decision["approved_by"] or ())
    if follow_up := record["follow_up"]:
        flat |= {"follow_up_question": follow_up["question"], "follow_up_brief": follow_up["brief"]}
    for column in _COLUMNS:
        value = flat.get(column)
        text = "" if value is None else codec.rfc3339(value) if isinstance(value, datetime) else codec.as_text(value)
        yield ("'" if _FORMULA.match(text) else "") + storable(clip(text, _MAX_CELL))


def _csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    # Every cell is quoted, or a spreadsheet that splits at semicolons would find a formula inside a cell.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(cells)
    return line.getvalue()
