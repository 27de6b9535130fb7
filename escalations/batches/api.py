"""Incidents, and deciding many escalations at once."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from ninja import Router

from escalations.accounts.access import Member, visible_escalations
from escalations.accounts.authentication import Request, member_of
from escalations.batches import queries, schemas
from escalations.batches.actions import control, progress
from escalations.batches.parsing import read_batch
from escalations.idempotency import Receipt, once, read_body, recall
from escalations.lib import api as lib_api
from escalations.lib import links, openapi
from escalations.lib.api import answer
from escalations.lib.exceptions import Fault, Invalid
from escalations.models import Escalation, Role
from escalations.models.incidents import Batch, BatchMember

router = Router(tags=["Incidents and batches"])
_STEERING: dict[str, Any] = {
    "response": {200: schemas.Batch, 409: schemas.BatchEnded},
    "openapi_extra": openapi.takes(None),
}


@router.post("/batches", response={201: schemas.Batch}, openapi_extra=openapi.takes(schemas.NewBatch))
def create_batch(request: Request) -> HttpResponse:
    """One decision for many escalations. Its canaries, or else all of up to 500, are decided in this answer."""
    member, body = member_of(request), read_body(request, finite=True)
    if not member.is_operator:
        raise PermissionDenied("Only an operator of the queue may do this.")
    wanted = read_batch(body.value)
    receipt = recall(body.key)
    if receipt is None:
        escalations = _to_decide(member, wanted.escalation_ids)

        def act() -> Receipt:
            batch = control.create_batch(escalations, wanted.shared, member.user, canary=wanted.canary)
            return Receipt(201, {"batch": batch.public_id})

        receipt = once(body.key, act)
    batch = progress.advance(queries.find(member, receipt.answer["batch"], Role.OPERATOR))
    return answer(_present(request, batch), receipt.status)


@router.get("/batches/{id}", response=schemas.Batch)
def get_batch(request: Request, id: str) -> HttpResponse:
    """How far it has got."""
    return answer(_present(request, queries.find(member_of(request), id)))


@router.post("/batches/{id}/release", **_STEERING)
def release_batch(request: Request, id: str) -> HttpResponse:
    """Release the rest, in waves, without waiting for the canaries, or although one has failed."""
    member = member_of(request)
    try:
        batch = control.release(queries.find(member, id, Role.OPERATOR), member.user, despite_failure=True)
    except control.Ended as ended:
        return lib_api.problem(409, str(ended), state=ended.batch.state)
    return answer(_present(request, progress.advance(batch)))


@router.post("/batches/{id}/stop", **_STEERING)
def stop_batch(request: Request, id: str) -> HttpResponse:
    """Decide no more. What remains stays open."""
    member = member_of(request)
    try:
        batch = control.stop(queries.find(member, id, Role.OPERATOR), member.user)
    except control.Ended as ended:
        return lib_api.problem(409, str(ended), state=ended.batch.state)
    return answer(_present(request, batch))


def _to_decide(member: Member, ids: list[str]) -> QuerySet[Escalation]:
    """An id of another's queue is refused just as one that doesn't exist."""
    escalations = visible_escalations(member).filter(public_id__in=ids)
    queue_of = dict(escalations.values_list("public_id", "queue_id"))
    if not queue_of:
        raise Http404
    unknown = [index for index, each in enumerate(ids) if each not in queue_of][:50]
    if unknown:
        sentence = "`escalation_ids.{}` is no escalation that this token may see."
        raise Invalid(*(Fault(f"/escalation_ids/{index}", sentence.format(index)) for index in unknown))
    for queue_id in set(queue_of.values()):
        member.require(Role.OPERATOR, queue_id)
    return escalations


def _present(request: Request, batch: Batch) -> dict[str, Any]:
    columns = ("escalation__public_id", "state", "is_canary", "skip_reason")
    members = list(batch.members.order_by("pk").values_list(*columns))
    return {
        "id": batch.public_id,
        "url": links.absolute(request, batch.get_absolute_url()),
        "state": batch.state,
        "action": batch.action,
        "stop_reason": batch.stop_reason or None,
        **{wanted: [id for id, state, *_ in members if state == wanted] for wanted in BatchMember.State.values},
        "canaries": [id for id, _, is_canary, _ in members if is_canary],
        "skip_reasons": {id: reason for id, *_, reason in members if reason},
        "created_at": batch.created_at,
    }
