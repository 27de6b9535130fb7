"""What pages, digests and events say."""

from typing import Any

from django.db.models import QuerySet
from django.urls import reverse

from escalations.lib.links import absolute_url
from escalations.lib.redaction import redact
from escalations.lib.text import clip, one_line
from escalations.models import Decision, Escalation, Event, Queue, Severity
from escalations.models.oncall import Paging
from escalations.oncall.content import Item, MessageContent
from escalations.oncall.queries.open_cases import OpenCases, open_cases_by_key

DIGEST_ITEMS = 20


def page(queue: Queue, cases: OpenCases) -> MessageContent:
    (item,) = _items([cases])
    return MessageContent(_subject(queue, item), item.url, queue.name, item.severity, (item,))


def digest(queue: Queue, pagings: QuerySet[Paging]) -> MessageContent | None:
    keys = list(pagings.order_by("-severity", "-open_count", "id").values_list("key", flat=True)[:DIGEST_ITEMS])
    current = open_cases_by_key(queue.pk, keys)
    items = _items([current[key] for key in keys if key in current])
    omitted = pagings.count() - len(keys)
    if not items and not omitted:
        return None
    if len(items) == 1 and not omitted:
        return MessageContent(_subject(queue, items[0]), items[0].url, queue.name, items[0].severity, items)
    severity = items[0].severity if items else Severity.NORMAL.label
    subject = f"{_heading(queue, severity)}{len(items) + omitted:,} more escalations or incidents need a decision"
    return MessageContent(
        subject, absolute_url(reverse("desk", query={"queue": queue.name})), queue.name, severity, items, omitted
    )


def event(event_id: int) -> MessageContent:
    """The escalation is as it stands when the message is sent."""
    related = ("queue", "escalation__agent", "escalation__task", "escalation__decision__brief")
    found = Event.objects.select_related(*related).get(pk=event_id)
    assert found.escalation is not None
    assert found.queue is not None
    data = {
        "actor": {"type": found.actor_type, "name": found.actor_name},
        "details": found.data,
        "escalation": _escalation(found.escalation, found.queue),
    }
    return MessageContent(
        found.type, absolute_url(found.escalation.get_absolute_url()), event={"type": found.type, "data": data}
    )


def _subject(queue: Queue, item: Item) -> str:
    count = f"{item.open_count:,} open: " if item.open_count > 1 else ""
    return f"{_heading(queue, item.severity)}{count}{one_line(item.summary, 300)}"


def _heading(queue: Queue, severity: str) -> str:
    return f"[{queue.name}] {severity.capitalize()}: " if severity in ("high", "critical") else f"[{queue.name}] "


def _items(groups: list[OpenCases]) -> tuple[Item, ...]:
    oldest = Escalation.objects.select_related("agent", "task").in_bulk([group.oldest_id for group in groups])
    return tuple(_item(oldest[group.oldest_id], group) for group in groups)


def _item(escalation: Escalation, group: OpenCases) -> Item:
    return Item(
        id=escalation.public_id,
        url=absolute_url(escalation.get_absolute_url()),
        summary=clip(escalation.summary, 2000),
        severity=Severity(group.top_severity).label,
        kind=escalation.kind,
        agent=escalation.agent.name,
        task_id=escalation.task.name,
        open_count=group.count,
    )


def _escalation(escalation: Escalation, queue: Queue) -> dict[str, Any]:
    decision: Decision | None = getattr(escalation, "decision", None)
    return {
        "id": escalation.public_id,
        "url": absolute_url(escalation.get_absolute_url()),
        "state": escalation.state,
        "queue": queue.name,
        "agent": escalation.agent.name,
        "task_id": escalation.task.name,
        "kind": escalation.kind,
        "severity": Severity(escalation.severity).label,
        "summary": escalation.summary,
        "decision": decision and _decision(decision),
    }


def _decision(decision: Decision) -> dict[str, Any]:
    """Masked, as for anyone but the escalation's own agent."""
    return {
        "action": decision.action,
        "message": redact(decision.message) or None,
        "result": redact(decision.result),
        "brief": redact(decision.brief.content) if decision.brief else None,
        "handoff": redact(decision.handoff),
        "decided_by": {"type": decision.decided_by_type, "name": decision.decided_by_name},
        "decided_at": decision.decided_at.isoformat().replace("+00:00", "Z"),
    }
