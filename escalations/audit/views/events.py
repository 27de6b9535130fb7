"""The pages for reading and verifying the audit log."""

import time
from typing import Any

from django.core import signing
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations.accounts.middleware import PageRequest
from escalations.audit.forms import EventFilterForm, controls
from escalations.audit.queries import events, verification
from escalations.audit.queries.chain import Head
from escalations.lib.exceptions import Invalid
from escalations.lib.text import storable
from escalations.models import Escalation
from escalations.models.audit import Seal

_PAGE_SIZE = 50
# A long log is checked over several requests, each passing a signed position to the next.
_SLICE_SECONDS = 2
_RESUMABLE_SECONDS = 600
_SALT = "escalations.verify"


@require_safe
def browse(request: PageRequest) -> HttpResponse:
    form = EventFilterForm(request.GET)
    form.offer("type", _type_choices().items())
    context: dict[str, Any] = {
        "controls": controls(form, request.member, "type", "actor", "escalation_id", "since", "until")
    }
    try:
        context["page"] = events.page(request.member, form.parse(), request.GET.get("cursor"), _PAGE_SIZE)
    except Invalid as invalid:
        return render(request, "audit/events.html", context | {"errors": invalid.errors}, status=422)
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
    text = storable(request.GET.get("head", "").strip())
    try:
        saved_head = Head.parse(text) if text else None
    except Invalid as invalid:
        return render(request, "audit/verify.html", {"head": text, "errors": invalid.errors}, status=422)
    signer = signing.TimestampSigner(salt=f"{_SALT} {request.user.pk} {saved_head}")
    stop_at = time.monotonic() + _SLICE_SECONDS
    steps = verification.verify_in_steps(_resume_position(signer, request.GET.get("resume", "")), saved_head)
    check = next(step for step in steps if step.done or time.monotonic() >= stop_at)
    context = {"head": text, "check": check, "resume": signer.sign(str(check.reached))}
    if check.problem and check.problem.event_id:
        context["event_is_visible"] = events.is_visible(request.member, check.problem.event_id)
    return render(request, "audit/verify.html", context)


def _resume_position(signer: signing.TimestampSigner, token: str) -> Head:
    try:
        return Head.parse(signer.unsign(storable(token), max_age=_RESUMABLE_SECONDS))
    except signing.BadSignature:
        return Head()


def _type_choices() -> dict[str, str]:
    choices: dict[str, str] = {}
    for type in events.types():
        noun = type.partition(".")[0]
        choices |= {noun: f"{noun} (all)", type: type}
    return choices
