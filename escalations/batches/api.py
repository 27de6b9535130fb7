"""Incidents, and deciding many escalations at once."""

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
from escalations.models.incidents import Batch, BatchMember

router = Router(tags=["Incidents and batches"])
_STEERING: dict[str, Any] = {
    "response": {200: schemas.Batch, 409: schemas.BatchEnded},
    "openapi_extra": openapi.request_body(None),
}


@router.post("/batches", response={201: schemas.Batch}, openapi_extra=openapi.request_body(schemas.NewBatch))
def create_batch(request: ApiRequest) -> HttpResponse:
    """One decision for many escalations. Its canaries, or else all of up to 500, are decided in this answer."""
    member, body = require_member(request), read_body(request, finite=True)
    if not member.is_operator:
        raise PermissionDenied("Only an operator of the queue may do this.")
    wanted = parse_batch(body.value)
    receipt = find_response(body.key)
    if receipt is None:
        escalations = _to_decide(member, wanted.escalation_ids)

        def act() -> SavedResponse:
            batch = control.create_batch(escalations, wanted.template, member.user, canary=wanted.canary)
            return SavedResponse(201, {"batch": batch.public_id})

        receipt = run_once(body.key, act)
    batch = progress.advance(queries.get_batch_or_404(member, receipt.answer["batch"], Role.OPERATOR))
    return json_response(_present(request, batch), receipt.status)


@router.get("/batches/{id}", response=schemas.Batch)
def get_batch(request: ApiRequest, id: str) -> HttpResponse:
    """How far it has got."""
    return json_response(_present(request, queries.get_batch_or_404(require_member(request), id)))


@router.post("/batches/{id}/release", **_STEERING)
def release_batch(request: ApiRequest, id: str) -> HttpResponse:
    """Release the rest, in waves, without waiting for the canaries, or although one has failed."""
    member = require_member(request)
    try:
        batch = control.release(queries.get_batch_or_404(member, id, Role.OPERATOR), member.user, despite_failure=True)
    except control.BatchEnded as ended:
        return problem_response(409, str(ended), state=ended.batch.state)
    return json_response(_present(request, progress.advance(batch)))


@router.post("/batches/{id}/stop", **_STEERING)
def stop_batch(request: ApiRequest, id: str) -> HttpResponse:
    """Decide no more. What remains stays open."""
    member = require_member(request)
    try:
        batch = control.stop(queries.get_batch_or_404(member, id, Role.OPERATOR), member.user)
    except control.BatchEnded as ended:
        return problem_response(409, str(ended), state=ended.batch.state)
    return json_response(_present(request, batch))


def _to_decide(member: Member, ids: list[str]) -> EscalationQuerySet:
    """An id of another's queue is refused just as one that doesn't exist."""
    escalations = visible_escalations(member).filter(public_id__in=ids)
    queue_of = dict(escalations.values_list("public_id", "queue_id"))
    if not queue_of:
        raise Http404
    unknown = [index for index, each in enumerate(ids) if each not in queue_of][:50]
    if unknown:
        sentence = "`escalation_ids.{}` is no escalation that this token may see."
        raise Invalid(*(InputError(f"/escalation_ids/{index}", sentence.format(index)) for index in unknown))
    for queue_id in set(queue_of.values()):
        member.require(Role.OPERATOR, queue_id)
    return escalations


def _present(request: ApiRequest, batch: Batch) -> dict[str, Any]:
    columns = ("escalation__public_id", "state", "is_canary", "skip_reason")
    members = list(batch.members.order_by("pk").values_list(*columns))
    return {
        "id": batch.public_id,
        "url": links.absolute_url(batch.get_absolute_url(), request),
        "state": batch.state,
        "action": batch.action,
        "stop_reason": batch.stop_reason or None,
        **{wanted: [id for id, state, *_ in members if state == wanted] for wanted in BatchMember.State.values},
        "canaries": [id for id, _, is_canary, _ in members if is_canary],
        "skip_reasons": {id: reason for id, *_, reason in members if reason},
        "created_at": batch.created_at,
    }
