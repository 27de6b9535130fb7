"""The answers that the front gives without calling Django."""

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpResponse
from django.template.loader import render_to_string

from agency_site.front.exchange import MIN_BYTES_A_SECOND, Response, TooSlow
from agency_site.front.gates import Overloaded, OverShare
from agency_site.logs.requests import PROBES
from escalations.api import problems
from escalations.lib.api import problem_response

ERRORS = (Overloaded, RequestDataTooBig, TooSlow)
_RETRY_AFTER = 2


def from_exception(path: str, error: Exception) -> Response:
    if isinstance(error, RequestDataTooBig):
        response = problems.too_large()
    elif isinstance(error, TooSlow):
        response = _too_slow()
    elif isinstance(error, OverShare):
        response = _busy(path, 429, "Too many of your requests are already waiting.")
    else:
        response = _busy(path, 503, "Agency has more requests than it can answer.")
    response["Cache-Control"] = "no-store"
    return Response.from_django(response)


def _too_slow() -> HttpResponse:
    limits = f"{settings.BODY_TIMEOUT_SECONDS:g} seconds, or came at under {MIN_BYTES_A_SECOND // 1000} KB a second"
    return problem_response(408, f"The body stopped arriving for {limits}.")


def _busy(path: str, status: int, cause: str) -> HttpResponse:
    if path.startswith(("/api/", *PROBES)):
        return problem_response(status, f"{cause} Try again.", retry_after=_RETRY_AFTER)
    page = render_to_string("503.html", {"cause": cause})
    return HttpResponse(page, status=status, headers={"Retry-After": _RETRY_AFTER})
