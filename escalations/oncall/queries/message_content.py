from typing import Any

from django.db.models import QuerySet
from django.urls import reverse

from escalations.lib.invisible import mark
from escalations.lib.links import absolute_url
from escalations.lib.pictures import label_pictures
from escalations.lib.redaction import redact
from escalations.lib.text import clip, one_line
from escalations.models import Decision, Escalation, Event, Kind, Queue, Severity
from escalations.models.oncall import Paging
from escalations.oncall.message_types import Item, MessageContent
from escalations.oncall.queries import outages
from escalations.oncall.queries.open_cases import OpenCases, open_cases_by_key

MAX_DIGEST_ITEMS = 20


def for_page(queue: Queue, cases: OpenCases) -> MessageContent:
    return _for_item(queue, _items([cases])[0])


def for_digest(queue: Queue, pagings: QuerySet[Paging]) -> MessageContent | None:
    keys = list(pagings.order_by("-severity", "-open_count", "id").values_list("key", flat=True)[:MAX_DIGEST_ITEMS])
    current = open_cases_by_key(queue.pk, keys)
    items = _items([current[key] for key in keys if key in current])
    omitted = pagings.count() - len(keys)
    if not items and not omitted:
        return None
    if len(items) == 1 and not omitted:
        return _for_item(queue, items[0])
    severity = items[0].severity if items else Severity.NORMAL.label
    subject = f"{_prefix(queue, severity)}{len(items) + omitted:,} more escalations or incidents need a decision"
    url = absolute_url(reverse("desk", query={"queue": queue.name}))
    return MessageContent(subject, url, queue.name, severity, items, omitted)


def for_event(event_id: int) -> MessageContent:
    """Describe the event, with its escalation's current state."""
    related = ("escalation__queue", "escalation__agent", "escalation__task", "escalation__decision__brief")
    event = Event.objects.select_related(*related).get(pk=event_id)
    assert event.escalation is not None
    data = {
        "actor": {"type": event.actor_type, "name": event.actor_name},
        "details": event.data,
        "escalation": _escalation(event.escalation),
    }
    url = absolute_url(event.escalation.get_absolute_url())
    return MessageContent(event.type, url, event={"type": event.type, "data": data})


def get_summary(escalation: Escalation) -> str:
    """Pictures are labelled. In an approval, invisible characters are marked."""
    summary = label_pictures(escalation.summary)
    return mark(summary) if escalation.kind == Kind.APPROVAL else summary


def get_subject(queue: Queue, severity: str, summary: str, count: str = "") -> str:
    return f"{_prefix(queue, severity)}{count}{one_line(summary, 300)}"


def _for_item(queue: Queue, item: Item) -> MessageContent:
    count = f"{item.open_count:,} open: " if item.open_count > 1 else ""
    subject = get_subject(queue, item.severity, item.summary, count)
    return MessageContent(subject, item.url, queue.name, item.severity, (item,))


def _prefix(queue: Queue, severity: str) -> str:
    return f"[{queue.name}] {severity.capitalize()}: " if severity in ("high", "critical") else f"[{queue.name}] "


def _items(groups: list[OpenCases]) -> tuple[Item, ...]:
    related = Escalation.objects.select_related("agent", "task", "outage")
    worst = related.in_bulk([group.worst_id for group in groups])
    return tuple(_item(worst[group.worst_id], group) for group in groups)


def _item(escalation: Escalation, group: OpenCases) -> Item:
    outage = escalation.outage if escalation.severity < Severity.CRITICAL else None
    return Item(
        id=escalation.public_id,
        url=absolute_url((outage or escalation).get_absolute_url()),
        summary=clip(outages.summarise(outage, escalation) if outage else get_summary(escalation), 2000),
        severity=Severity(group.top_severity).label,
        kind=escalation.kind,
        agent=escalation.agent.name,
        task_id=escalation.task.name,
        open_count=group.count,
    )


def _escalation(escalation: Escalation) -> dict[str, Any]:
    decision: Decision | None = getattr(escalation, "decision", None)
    return {
        "id": escalation.public_id,
        "url": absolute_url(escalation.get_absolute_url()),
        "state": escalation.state,
        "queue": escalation.queue.name,
        "agent": escalation.agent.name,
        "task_id": escalation.task.name,
        "kind": escalation.kind,
        "severity": Severity(escalation.severity).label,
        "summary": label_pictures(escalation.summary),
        "decision": decision and _decision(decision),
    }


def _decision(decision: Decision) -> dict[str, Any]:
    """Secrets are masked, as for anyone but the escalation's own agent."""
    return {
        "action": decision.action,
        "message": redact(decision.message) or None,
        "result": redact(decision.result),
        "brief": redact(decision.brief.content) if decision.brief else None,
        "handoff": redact(decision.handoff),
        "decided_by": {"type": decision.decided_by_type, "name": decision.decided_by_name},
        "decided_at": decision.decided_at.isoformat().replace("+00:00", "Z"),
    }
