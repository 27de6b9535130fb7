import logging
from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import resolve
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRefresh
from ninja.errors import AuthenticationError

from agency_site.logs import requests
from escalations.accounts.authentication import Bearer, TooManyRequests
from escalations.api import problems
from escalations.events.actions import collect_events
from escalations.lib.api import problem_response
from escalations.lib.exceptions import Busy
from escalations.lib.json.schema_checkers import checks_for
from escalations.submissions import actions as submissions
from escalations.submissions import receipts
from escalations.submissions.keys import submission_key
from escalations.submissions.queries import has_acted

logger = logging.getLogger(__name__)

DATABASE_ERRORS = (OperationalError, InterfaceError)
# In the WSGI environment: check the token or session and run no view, because the body hasn't been read yet.
AUTHENTICATE_ONLY = "agency.authenticate_only"
_RETRY_AFTER = 2
_API_DOCS = "/api/v1/docs"


def is_api(request: HttpRequest) -> bool:
    """Whether the path is for programs, which have no session: the API, health checks and metrics."""
    return request.path_info.startswith("/api/") or request.path_info.removesuffix("/") in requests.PROBES


class RouteMiddleware(MiddlewareMixin):
    """Tells the front the matched route, for the request log, and whether the caller is who it claims to be."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if trace := requests.current.get():
            trace.record_route(request)
            if hasattr(request, "member"):
                trace.is_authenticated = bool(request.member)
            elif hasattr(request, "auth") or response.status_code == 401:
                trace.is_authenticated = hasattr(request, "auth")
        return response


class NormalizeUrlMiddleware(MiddlewareMixin):
    """Replaces NUL in a URL with U+FFFD before any query sees it, and strips the API's trailing slash."""

    def process_request(self, request: HttpRequest) -> None:
        request.META["QUERY_STRING"] = request.META.get("QUERY_STRING", "").replace("%00", "%EF%BF%BD")
        request.path_info = request.path_info.replace("\x00", "\ufffd")
        if is_api(request):
            request.path_info = request.path_info.removesuffix("/")


class SchemaChecksMiddleware:
    """Charges a request's `result_schema` checks to its caller, and answers a page that found no room for one."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with checks_for(lambda: _caller_name(request)):
            return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Busy):
            return None
        page = render_to_string("503.html", {"cause": "The agent’s result schema can’t be checked just now."})
        return HttpResponse(page, status=503, headers={"Retry-After": error.retry_after})


def _caller_name(request: Any) -> str:
    return request.auth.holder_key if hasattr(request, "auth") else f"user {request.user.pk}"


class ApiMiddleware(MiddlewareMixin):
    """Calls an API view directly, skipping the page middleware: a token needs no session, CSRF check or CSP."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if not is_api(request) or request.path_info == _API_DOCS:
            return None
        match = resolve(request.path_info)
        request.resolver_match = match
        try:
            if AUTHENTICATE_ONLY in request.META:
                return _check_token(request)
            response: HttpResponse = match.func(request, **match.kwargs)
        except DATABASE_ERRORS as error:
            return database_unavailable(request, error)
        if response.status_code == 405:  # django-ninja answers this one in plain text.
            allowed = response["Allow"]
            response = problem_response(405, f"This path takes only: {allowed}.")
            response["Allow"] = allowed
        response["Cache-Control"] = "no-store"
        return response


def _check_token(request: Any) -> HttpResponse:
    try:
        if credential := Bearer()(request):
            request.auth = credential
            return HttpResponse(status=204)
        raise AuthenticationError
    except (AuthenticationError, TooManyRequests) as error:
        return problems.from_exception(request, error)


class DatabaseUnavailableMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return database_unavailable(request, error) if isinstance(error, DATABASE_ERRORS) else None


def database_unavailable(request: HttpRequest, error: Exception) -> HttpResponse:
    """Answer 503 while the database is down, locked or out of disk, so that callers retry."""
    logger.warning("The database is away: %s", error)
    if is_api(request):
        response = problem_response(503, "The database can't be used just now. Try again.", retry_after=_RETRY_AFTER)
    else:
        response = HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": _RETRY_AFTER})
    response._has_been_logged = True  # type: ignore[attr-defined]  # Or Django would log each one as an error.
    return response


class NoStoreMiddleware(MiddlewareMixin):
    """Keeps cases and tokens out of caches, and out of the back button after a logout."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response


class PageLoginMiddleware(LoginRequiredMiddleware):
    """Requires a login unless the view is marked otherwise."""

    def process_request(self, request: Any) -> HttpResponse | None:
        if AUTHENTICATE_ONLY not in request.META:
            return None
        if request.member:
            return HttpResponse(status=204)
        return HttpResponseClientRefresh() if "HX-Request" in request.headers else redirect_to_login(request.path)

    def process_view(self, request: HttpRequest, view_func: Any, view_args: Any, view_kwargs: Any) -> Any:
        if request.path_info == _API_DOCS:
            return None
        redirect = super().process_view(request, view_func, view_args, view_kwargs)
        # htmx would swap the login form into a corner of the page.
        return HttpResponseClientRefresh() if redirect and "HX-Request" in request.headers else redirect


class ActOnceMiddleware:
    """Answers a form that has already acted with what happened, instead of running its view again."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponse:
        request.submission_key = None
        with collect_events() as events:
            response = self.get_response(request)
        if key := request.submission_key:
            try:
                if has_acted(request.user.pk, events):
                    submissions.finish(key, *receipts.make_receipt(request, response))
                else:
                    submissions.forget(key)
            except DATABASE_ERRORS as error:  # The response may hold the only copy of a secret, so it still goes out.
                logger.warning("A form's result wasn't stored: %s", error)
        return response

    def process_view(self, request: Any, *_: Any) -> HttpResponse | None:
        key = submission_key(request)
        if key is None:
            return None
        try:
            earlier = submissions.begin(key)
        except DATABASE_ERRORS as error:
            return database_unavailable(request, error)
        if earlier is None:
            request.submission_key = key
            return None
        if not earlier.receipt:
            return receipts.answer_unfinished(request)
        return receipts.answer_repeat(request, *submissions.decrypt(key, earlier))
