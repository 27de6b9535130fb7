"""The API for the audit log."""

from typing import Any

from django.http import HttpResponse
from ninja import Query, Router

from escalations.accounts.authentication import ApiRequest, require_member
from escalations.audit import schemas
from escalations.audit.forms import EventFilterForm
from escalations.audit.queries import events
from escalations.cases.actions import deadlines
from escalations.cases.queries import find_without_related
from escalations.lib.api import json_response, page_size
from escalations.models import Event

EventFilters = EventFilterForm.schema("EventFilters")

router = Router(tags=["Events"])


@router.get("/events", response=schemas.EventList)
def list_events(
    request: ApiRequest,
    query: Query[EventFilters],  # type: ignore[valid-type]
    limit: int = 100,
    cursor: str = "",
) -> HttpResponse:
    """The events of the member's queues, and of the people in them."""
    member = require_member(request)
    filters = EventFilterForm(dict(query)).parse()
    if "escalation_id" in filters:
        deadlines.enforce(find_without_related(member, filters["escalation_id"]))
    page = events.page(member, filters, cursor, page_size(limit))
    return json_response({"items": [_serialize(event) for event in page.items], "next_cursor": page.next_cursor})


def _serialize(event: Event) -> dict[str, Any]:
    actor_id = None if event.actor_id is None else str(event.actor_id)
    return {
        "id": str(event.pk),
        "type": event.type,
        "at": event.at,
        "actor": {"type": event.actor_type, "id": actor_id, "name": event.actor_name},
        "queue": event.queue.name if event.queue else None,
        "task_id": event.task.name if event.task else None,
        "escalation_id": event.escalation.public_id if event.escalation else None,
        "user": event.user.username if event.user else None,
        "data": event.data,
    }
