"""The API for listing, reading, awaiting, deciding and withdrawing escalations."""

from functools import partial
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, HttpResponseBase
from django.urls import reverse
from ninja import Query, Router

from escalations import clock
from escalations.accounts.access import Caller, Member, is_own
from escalations.accounts.authentication import ApiRequest
from escalations.approvals import amending
from escalations.approvals.queries import get_standing, join_names
from escalations.attachments import downloads
from escalations.attachments.queries import get_case_attachment_or_404
from escalations.cases import listing, queries, schemas, serializers
from escalations.cases.actions import deadlines, deciding, polling
from escalations.cases.actions.closing import NotOpen
from escalations.cases.decisions import parse_decision
from escalations.cases.filters import FilterForm
from escalations.idempotency import SavedResponse, find_response, read_body, run_once
from escalations.lib import links, openapi
from escalations.lib.api import json_response, page_size
from escalations.lib.exceptions import Invalid
from escalations.lib.long_poll import Poll
from escalations.lib.streaming import list_response, split_by_size
from escalations.lib.text import clip
from escalations.models import Action, Actor, Agent, Escalation, Role, Via
from escalations.search.actions import NOT_ALL_INDEXED, index_recent

ListFilters = FilterForm.schema("ListFilters")
_RESTARTED = "This isn't the call or the answer that {names} approved, so the count restarted."
_NO_LONGER_COUNTS = "This repeats a vote that no longer counts. To vote again, use a new Idempotency-Key."

list_router = Router(tags=["Reporting and listing"])
router = Router(tags=["One escalation"])


@router.get("/escalations/{id}", response=schemas.EscalationDetail)
def get_escalation(request: ApiRequest, id: str) -> HttpResponseBase:
    """The escalation, with its task's latest 100 attempts, oldest first."""
    caller = request.auth.caller
    escalation = deadlines.enforce(queries.find_escalation(caller, id))
    if isinstance(caller, Agent):
        polling.record_fetch(escalation, caller)
    return _with_attempts(request, escalation, serializers.escalation(request, escalation), "attempts")


@router.get("/escalations/{id}/attachments/{attachment_id}", openapi_extra=downloads.OPENAPI)
def get_attachment(request: ApiRequest, id: str, attachment_id: int) -> HttpResponseBase:
    """An attachment's bytes. A raster picture is inline, and anything else is a download."""
    escalation = queries.find_without_related(request.auth.caller, id)
    return downloads.respond(get_case_attachment_or_404(escalation, attachment_id))


@router.get("/escalations/{id}/attempts", response=schemas.AttemptList)
def list_attempts(request: ApiRequest, id: str, before: int | None = None) -> HttpResponseBase:
    """The 100 attempts before the one with this number, oldest first."""
    if before is not None and not 0 < before < 2**31:
        raise Invalid.at("/before", "`before` must be an attempt's number.")
    escalation = deadlines.enforce(queries.find_without_related(request.auth.caller, id))
    return _with_attempts(request, escalation, {}, "items", before)


@router.get("/escalations/{id}/decision", response=schemas.Standing)
def wait_for_decision(request: ApiRequest, id: str, wait: float = 0) -> HttpResponse:
    """Answers as soon as the escalation isn't open, or after `wait` seconds. More than 60 counts as 60."""
    caller = request.auth.caller
    poll = Poll.from_request(request)
    seconds = poll.seconds_left(wait)
    escalation = deadlines.enforce(queries.find_without_related(caller, id))
    if isinstance(caller, Agent) and is_own(escalation, caller):
        if poll.hung_up:
            polling.record_disconnect(escalation)
        elif not escalation.is_open:
            polling.record_fetch(escalation, caller)
        elif poll.is_first_call:
            polling.record_poll(escalation, seconds)
    if escalation.is_open:
        poll.park_seconds = seconds
        if escalation.closes_at:
            poll.park_seconds = min(seconds, max((escalation.closes_at - clock.now()).total_seconds(), 0.01))
        poll.is_final = poll.park_seconds == seconds
    return json_response(serializers.state_and_decision(escalation, caller))


def _with_attempts(
    request: ApiRequest, escalation: Escalation, fields: dict[str, Any], name: str, before: int | None = None
) -> HttpResponseBase:
    attempts, first = queries.latest_attempts(escalation, before=before)
    earlier = None
    if first > 1:
        path = reverse("api:list_attempts", args=[escalation.public_id], query={"before": first})
        earlier = links.absolute_url(path, request)
    batches = split_by_size(attempts, "result", "error", "operation", "evidence", "extra")
    serialize = partial(serializers.attempt, own=is_own(escalation, request.auth.caller))
    return list_response(fields | {"earlier_attempts_url": earlier}, name, attempts, batches, serialize)


@router.post(
    "/escalations/{id}/decision",
    response={201: schemas.Decision, 202: schemas.PendingDecision, 409: schemas.Conflict},
    openapi_extra=openapi.request_body(schemas.CaseChoice),
)
def decide(request: ApiRequest, id: str) -> HttpResponse:
    """Resolve, resubmit or abort: for an operator, or the supervisor that it waits on.

    The answer is 202 for an approval that needs more people.
    """
    caller = request.auth.caller
    escalation = deadlines.enforce(queries.find_to_decide(caller, id))
    actor = _decider(caller, escalation)
    body = read_body(request, finite=True)  # A NaN would become null, which in a patch removes its key.
    fields, shown = amending.split_proposal(body.value)
    decision_input = parse_decision(fields)
    if not escalation.is_open:
        if saved := find_response(body.key):
            return _decided(escalation, caller, saved)
        raise NotOpen(escalation)
    standing = get_standing(escalation) if decision_input.action != Action.ABORT else None
    if standing and (saved := find_response(body.key)):  # The proposal may have changed since.
        return _decided(escalation, caller, saved)
    decision = amending.build_from_api(escalation, standing, decision_input, shown)

    def act() -> SavedResponse:
        current = deciding.decide(escalation, decision, actor, Via.API, shown)
        if not (current.is_open and standing and isinstance(caller, Member)):
            return SavedResponse(201, escalation=current)
        others = [vote.voter for vote in standing.votes if vote.voter != caller.user]
        restarted = others and not standing.is_proposal(decision)
        warnings = [_RESTARTED.format(names=join_names(others))] if restarted else []
        return SavedResponse(202, {"warnings": warnings}, current)

    saved = run_once(body.key, act)
    return _decided(saved.escalation or escalation, caller, saved)


def _decided(escalation: Escalation, caller: Caller, saved: SavedResponse) -> HttpResponse:
    if saved.status == 201:
        return json_response(serializers.decision(escalation, caller), 201)
    standing = get_standing(escalation)
    if not (escalation.is_open and standing and isinstance(caller, Member)):
        raise NotOpen(escalation)  # Someone else has closed it since this vote.
    warnings = saved.answer["warnings"] if standing.has_voted(caller.user) else [_NO_LONGER_COUNTS]
    return json_response(serializers.pending_decision(standing, caller.user, warnings), 202)


@router.post(
    "/escalations/{id}/withdraw",
    response={200: schemas.Escalation, 409: schemas.Conflict},
    openapi_extra=openapi.request_body(None),
)
def withdraw(request: ApiRequest, id: str) -> HttpResponse:
    """Its agent no longer needs a decision."""
    escalation = deadlines.enforce(queries.find_escalation(request.auth.caller, id))
    if not is_own(escalation, request.auth.caller):
        raise PermissionDenied("Only its own agent may withdraw an escalation.")
    try:
        # Withdrawing is idempotent, so the Idempotency-Key isn't recorded.
        return json_response(serializers.escalation(request, deciding.withdraw(escalation)))
    except NotOpen as error:
        polling.record_fetch(error.escalation, escalation.agent)
        raise


def _decider(caller: Caller, escalation: Escalation) -> Actor:
    if isinstance(caller, Member):
        caller.require(Role.OPERATOR, escalation.queue_id)
        return Actor.operator(caller.user)
    if is_own(escalation, caller):
        raise PermissionDenied("An agent can't decide its own escalation.")
    return Actor.supervisor(caller)


@list_router.get("/escalations", response=schemas.EscalationList)
def list_escalations(
    request: ApiRequest,
    query: Query[ListFilters],  # type: ignore[valid-type]
    limit: int = 50,
    cursor: str = "",
) -> HttpResponse:
    """Newest first, without briefs and results."""
    caller = request.auth.caller
    filters = FilterForm(dict(query)).parse()
    limit = page_size(limit)
    listing.catch_up(caller, filters)
    is_indexed = "q" not in filters or index_recent()
    page = listing.page(caller, filters, cursor, limit)
    items = [serializers.list_item(request, escalation) for escalation in page.items]
    unknown = [name for name in request.GET if name not in (*FilterForm.base_fields, "limit", "cursor")]
    warnings = [f"`{clip(name, 120)}` is not a parameter of this call; it was ignored." for name in unknown]
    if not is_indexed:
        warnings.append(NOT_ALL_INDEXED)
    return json_response({"items": items, "next_cursor": page.next_cursor, "warnings": warnings})
