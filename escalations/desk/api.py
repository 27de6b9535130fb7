"""The API for claiming, assigning, snoozing and commenting."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from ninja import Router

from escalations.accounts.authentication import ApiRequest, require_member
from escalations.cases import queries, serializers
from escalations.cases.actions import claims, deadlines
from escalations.cases.schemas import Conflict
from escalations.cases.schemas import Escalation as EscalationSchema
from escalations.desk import actions, schemas
from escalations.desk.forms.case import MAX_COMMENT, MAX_SNOOZE_MINUTES
from escalations.idempotency import SavedResponse, read_body, run_once
from escalations.lib import openapi
from escalations.lib.api import json_response, page_size
from escalations.lib.json.fields import Fields
from escalations.lib.json.keys import fold_key
from escalations.lib.pagination import paginate
from escalations.lib.text import storable
from escalations.models import Escalation, Role, User

router = Router(tags=["Working as a team"])

_RESPONSES = {200: EscalationSchema, 409: Conflict}


@router.post("/escalations/{id}/claim", response=_RESPONSES, openapi_extra=openapi.request_body(None))
def claim(request: ApiRequest, id: str) -> HttpResponse:
    """Claim its incident, renew your claim, or take over a colleague's."""
    return _respond(request, id, lambda escalation, _, user: actions.claim(escalation, user))


@router.post("/escalations/{id}/release", response=_RESPONSES, openapi_extra=openapi.request_body(None))
def release(request: ApiRequest, id: str) -> HttpResponse:
    """Release your own claim. A colleague's stays."""

    def act(escalation: Escalation, _: Fields, user: User) -> list[str]:
        claims.release(escalation, user)
        remaining = queries.current_claim(escalation)
        return [f"The claim is {remaining.user.username}’s, so it stays."] if remaining else []

    return _respond(request, id, act)


@router.post("/escalations/{id}/assign", response=_RESPONSES, openapi_extra=openapi.request_body(schemas.Assignment))
def assign(request: ApiRequest, id: str) -> HttpResponse:
    """Assign its incident to a colleague, who is notified."""

    def act(escalation: Escalation, fields: Fields, user: User) -> list[str]:
        if "user" not in fields.values:
            fields.add_error("user", "is required: an operator's name, or null to unassign")
        name = fields.text("user") or ""
        fields.check()
        return actions.assign(escalation, name, user)

    return _respond(request, id, act, field="user")


@router.post("/escalations/{id}/snooze", response=_RESPONSES, openapi_extra=openapi.request_body(schemas.Snooze))
def snooze(request: ApiRequest, id: str) -> HttpResponse:
    """Hide its incident and pause paging. The deadline still applies."""

    def act(escalation: Escalation, fields: Fields, user: User) -> list[str]:
        if fields.get("minutes") is None:
            fields.add_error("minutes", "is required: how long to snooze, or 0 to end the snooze")
        minutes = fields.number("minutes", 0, MAX_SNOOZE_MINUTES)
        fields.check()
        if minutes:
            return actions.snooze(escalation, minutes, user)
        claims.unsnooze(escalation, user)
        return []

    return _respond(request, id, act, field="minutes")


@router.post(
    "/escalations/{id}/comments",
    response={201: EscalationSchema},
    openapi_extra=openapi.request_body(schemas.NewComment),
)
def add_comment(request: ApiRequest, id: str) -> HttpResponse:
    """Comment on it, open or closed. Agents never see comments."""

    def act(escalation: Escalation, fields: Fields, user: User) -> list[str]:
        text = (fields.text("text") or "").strip()
        fields.check()
        if not 0 < len(text) <= MAX_COMMENT:
            fields.add_error("text", f"is required, as up to {MAX_COMMENT:,} characters")
        fields.check()
        return actions.comment(escalation, storable(text), user)

    return _respond(request, id, act, field="text", status=201)


@router.get("/escalations/{id}/comments", response=schemas.CommentList)
def list_comments(request: ApiRequest, id: str, limit: int = 50, cursor: str = "") -> HttpResponse:
    """Newest first."""
    escalation = queries.find_without_related(require_member(request), id)
    page = paginate(escalation.comments.select_related("author"), cursor, page_size(limit))
    items = [
        {
            "id": str(comment.pk),
            "author": comment.author.username,
            "text": comment.text,
            "created_at": comment.created_at,
        }
        for comment in page.items
    ]
    return json_response({"items": items, "next_cursor": page.next_cursor})


def _respond(
    request: ApiRequest,
    public_id: str,
    act: Callable[[Escalation, Fields, User], list[str]],
    *,
    field: str | None = None,
    status: int = 200,
) -> HttpResponse:
    """Check the role, act once for each Idempotency-Key, and return the escalation with the action's warnings."""
    escalation = deadlines.enforce(queries.find_escalation(request.auth.caller, public_id))
    member = require_member(request)
    member.require(Role.OPERATOR, escalation.queue_id)
    body = read_body(request, optional=True)
    fields = _parse_fields(body.value, field)

    def run() -> SavedResponse:
        warnings = act(escalation, fields, member.user)
        return SavedResponse(status, {"warnings": body.warnings + fields.warnings + warnings}, escalation)

    saved = run_once(body.key, run)
    current = queries.find_escalation(member, public_id)
    return json_response(serializers.escalation(request, current, saved.answer.get("warnings")), saved.status)


def _parse_fields(body: Any, field: str | None) -> Fields:
    """Accept the call's one field in any letter case, and warn of other fields."""
    fields = Fields(body)
    for name, value in body.items():
        if field and fold_key(name) == field and (name == field or field not in fields.values):
            fields.values = fields.values | {field: value}
        else:
            fields.warn(name, "is not a field of this call; it was ignored")
    return fields
