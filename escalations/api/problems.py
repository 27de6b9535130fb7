"""Turn exceptions into RFC 9457 problem responses."""

import math
from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from ninja.errors import AuthenticationError, ValidationError

from escalations import clock
from escalations.accounts.authentication import TooManyRequests
from escalations.approvals.exceptions import StaleProposal
from escalations.cases import serializers
from escalations.cases.actions import deadlines
from escalations.cases.actions.closing import Held, NotOpen
from escalations.lib.api import UnsupportedEncoding, problem_response
from escalations.lib.exceptions import Busy, InputError, Invalid, InvalidJSON
from escalations.models import Escalation
from escalations.runs.actions.takes import NotTakeable
from escalations.runs.actions.turns import TeamConflict


def too_large() -> HttpResponse:
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    return problem_response(413, f"The body is over the limit of {limit >> 20} MiB ({limit:,} bytes).")


def from_exception(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case RequestDataTooBig():
            return too_large()
        case UnsupportedEncoding():
            response = problem_response(415, str(error))
            response["Accept-Encoding"] = "gzip"
            return response
        case InvalidJSON() | SuspiciousOperation():
            return problem_response(400, str(error))
        case AuthenticationError():
            response = problem_response(401, "Send a valid token, as `Authorization: Bearer TOKEN`.")
            response["WWW-Authenticate"] = "Bearer"
            return response
        case PermissionDenied():
            return problem_response(403, str(error))
        case Http404() | ObjectDoesNotExist():
            return problem_response(404, "There is nothing here that this token may see.")
        case NotOpen() | Held():
            return _conflict(request, error.escalation)
        case StaleProposal():
            return problem_response(409, str(error), state="open", decision=None)
        case NotTakeable():
            return problem_response(409, str(error), retry_after=error.retry_after, state=error.state, decision=None)
        case TeamConflict():
            return problem_response(409, str(error))
        case Invalid():
            return problem_response(422, str(error), errors=[asdict(item) for item in error.errors])
        case ValidationError():
            details = [(item["loc"][-1], item["msg"]) for item in error.errors]
            errors = [InputError(f"/{name}", f"`{name}`: {text}.") for name, text in details]
            return from_exception(request, Invalid(*errors))
        case TooManyRequests():
            return problem_response(429, str(error), retry_after=1)
        case deadlines.Backlog():
            return problem_response(503, str(error), retry_after=error.retry_after)
        case Busy():
            return problem_response(error.status, str(error), retry_after=error.retry_after)
    raise error


def _conflict(request: Any, stale: Escalation) -> HttpResponse:
    # Reload: a decision made by the deadline may have been rolled back with the request.
    escalation = deadlines.enforce(Escalation.objects.get(pk=stale.pk))
    state = serializers.state_and_decision(escalation, request.auth.caller)
    if escalation.is_open:
        seconds = ((escalation.held_until or clock.now()) - clock.now()).total_seconds()
        return problem_response(409, str(Held(escalation)), retry_after=max(math.ceil(seconds), 1), **state)
    detail = "The agent has withdrawn this escalation."
    if decision := state["decision"]:
        detail = f"This escalation is already decided: {decision['action']}, by {decision['decided_by']['name']}."
    return problem_response(409, detail, **state)
