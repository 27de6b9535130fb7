"""Reading the audit log, and checking it."""

import time
from typing import Any

from django.core import signing
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.audit.forms import PERIOD, Control, queue_control
from escalations.audit.queries import events, verification
from escalations.audit.queries.chain import Head
from escalations.lib.exceptions import Invalid
from escalations.lib.text import storable
from escalations.models import Escalation
from escalations.models.audit import Seal

_PAGE_SIZE = 50
# A long log is checked over several requests, each of which hands the next a signed position.
_SLICE_SECONDS = 2
_RESUMABLE_SECONDS = 600
_SALT = "escalations.verify"


@require_safe
def browse(request: PageRequest) -> HttpResponse:
    controls = [
        *queue_control(request.member, request.GET),
        Control("type", "Type", _type_options()),
        Control("actor", "Who"),
        Control("escalation_id", "Escalation id"),
        *PERIOD,
    ]
    context: dict[str, Any] = {"controls": [control.filled(request.GET) for control in controls]}
    try:
        wanted = events.EventFilters.read(request.GET.dict())
        context["page"] = events.page(request.member, wanted, request.GET.get("cursor"), _PAGE_SIZE)
    except Invalid as invalid:
        return render(request, "audit/events.html", context | {"faults": invalid.errors}, status=422)
    except Escalation.DoesNotExist:
        pass
    return render(request, "audit/events.html", context)


@require_safe
def show(request: PageRequest, pk: int) -> HttpResponse:
    if not (event := events.find(request.member, pk)):
        raise Http404
    return render(request, "audit/event.html", {"event": event, "seal": Seal.objects.filter(event=pk).first()})


@require_safe
def verify(request: PageRequest) -> HttpResponse:
    if not request.member.queue_ids:
        raise Http404
    typed = storable(request.GET.get("head", "").strip())
    try:
        kept = Head.read(typed) if typed else None
    except Invalid as invalid:
        return render(request, "audit/verify.html", {"head": typed, "faults": invalid.errors}, status=422)
    signer = signing.TimestampSigner(salt=f"{_SALT} {request.user.pk} {kept}")
    stop_at = time.monotonic() + _SLICE_SECONDS
    steps = verification.steps(_resumed(signer, request.GET.get("resume", "")), kept)
    check = next(step for step in steps if step.done or time.monotonic() >= stop_at)
    context = {"head": typed, "check": check, "resume": signer.sign(str(check.reached))}
    if check.problem and check.problem.event_id:
        context["event_is_visible"] = events.is_visible(request.member, check.problem.event_id)
    return render(request, "audit/verify.html", context)


def _resumed(signer: signing.TimestampSigner, token: str) -> Head:
    try:
        return Head.read(signer.unsign(storable(token), max_age=_RESUMABLE_SECONDS))
    except signing.BadSignature:
        return Head()


def _type_options() -> dict[str, str]:
    options: dict[str, str] = {}
    for type in events.types():
        noun = type.partition(".")[0]
        options |= {noun: f"{noun} (all)", type: type}
    return options
