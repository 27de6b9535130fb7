import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from django.views.decorators.http import require_safe

from agency_site.middleware import DATABASE_ERRORS, database_unavailable, is_api
from escalations.lib.api import problem_response
from escalations.models import Queue


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """Liveness. It ignores the database, since a restart wouldn't bring that back."""
    return JsonResponse({"status": "ok"})


@require_safe
def readiness(request: HttpRequest) -> HttpResponse:
    Queue.objects.exists()
    return JsonResponse({"status": "ready"})


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if is_api(request):
        return problem_response(404, "The API has no such path. Its calls are listed at /api/v1/docs.")
    return defaults.page_not_found(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    # A middleware that reads the session fails before any view, so it ends up here.
    if isinstance(error := sys.exception(), DATABASE_ERRORS):
        return database_unavailable(request, error)
    if is_api(request):
        return problem_response(500, "Agency failed at this request. The server's log has the cause.")
    return defaults.server_error(request)
