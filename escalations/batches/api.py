from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from ninja import Router

from escalations.accounts.access import Member, visible_escalations
from escalations.accounts.authentication import ApiRequest, require_member
from escalations.batches import queries, schemas
from escalations.batches.actions import control, progress
from escalations.batches.parsing import parse_batch
from escalations.idempotency import SavedResponse, find_response, read_body, run_once
from escalations.lib import links, openapi
from escalations.lib.api import json_response, problem_response
from escalations.lib.exceptions import InputError, Invalid
from escalations.models import EscalationQuerySet, Role
from escalations.models.batches import Batch, BatchMember

router = Router(tags=["Incidents and batches"])
_CONTROL: dict[str, Any] = {
    "response": {200: schemas.Batch, 409: schemas.BatchEnded},
    "openapi_extra": openapi.request_body(None),
}


@router.post("/batches", response={201: schemas.Batch}, openapi_extra=openapi.request_body(schemas.NewBatch))
def create_batch(request: ApiRequest) -> HttpResponse:
    """One decision for many escalations. Its canaries, or else all of up to 500, are decided in this answer."""
    member = require_member(request)
    body = read_body(request, finite=True)
    if not member.is_operator:
        raise PermissionDenied("Only an operator of the queue may do this.")
    parsed = parse_batch(body.value)
    saved = find_response(body.key)
    if saved is None:
        escalations = _get_escalations(member, parsed.escalation_ids)

        def act() -> SavedResponse:
            batch = control.create_batch(escalations, parsed.template, member.user, canary=parsed.canary)
            return SavedResponse(201, {"batch": batch.public_id})

        saved = run_once(body.key, act)
    batch = progress.advance(queries.get_batch_or_404(member, saved.answer["batch"], Role.OPERATOR))
    return json_response(_serialize(request, batch), saved.status)


@router.get("/batches/{id}", response=schemas.Batch)
def get_batch(request: ApiRequest, id: str) -> HttpResponse:
    """How far it has got."""
    return json_response(_serialize(request, queries.get_batch_or_404(require_member(request), id)))


@router.post("/batches/{id}/release", **_CONTROL)
def release_batch(request: ApiRequest, id: str) -> HttpResponse:
    """Release the rest, in waves, without waiting for the canaries, or although one has failed."""
    member = require_member(request)
    try:
        batch = control.release(queries.get_batch_or_404(member, id, Role.OPERATOR), member.user, despite_failure=True)
    except control.BatchEnded as error:
        return problem_response(409, str(error), state=error.batch.state)
    return json_response(_serialize(request, progress.advance(batch)))


@router.post("/batches/{id}/stop", **_CONTROL)
def stop_batch(request: ApiRequest, id: str) -> HttpResponse:
    """Decide no more. What remains stays open."""
    member = require_member(request)
    try:
        batch = control.stop(queries.get_batch_or_404(member, id, Role.OPERATOR), member.user)
    except control.BatchEnded as error:
        return problem_response(409, str(error), state=error.batch.state)
    return json_response(_serialize(request, batch))


def _get_escalations(member: Member, ids: list[str]) -> EscalationQuerySet:
    """Check the ids and the member's role. An id in another queue is treated as unknown."""
    escalations = visible_escalations(member).filter(public_id__in=ids)
    queue_ids = dict(escalations.values_list("public_id", "queue_id"))
    if not queue_ids:
        raise Http404
    unknown = [index for index, id in enumerate(ids) if id not in queue_ids][:50]
    if unknown:
        message = "`escalation_ids.{}` is no escalation that this token may see."
        raise Invalid(*(InputError(f"/escalation_ids/{index}", message.format(index)) for index in unknown))
    for queue_id in set(queue_ids.values()):
        member.require(Role.OPERATOR, queue_id)
    return escalations


def _serialize(request: ApiRequest, batch: Batch) -> dict[str, Any]:
    columns = ("escalation__public_id", "state", "is_canary", "skip_reason")
    members = list(batch.members.order_by("pk").values_list(*columns))
    return {
        "id": batch.public_id,
        "url": links.absolute_url(batch.get_absolute_url(), request),
        "state": batch.state,
        "action": batch.action,
        "stop_reason": batch.stop_reason or None,
        **{key: [id for id, state, *_ in members if state == key] for key in BatchMember.State.values},
        "canaries": [id for id, _, is_canary, _ in members if is_canary],
        "skip_reasons": {id: reason for id, *_, reason in members if reason},
        "created_at": batch.created_at,
    }
