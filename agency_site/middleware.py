"""What every request passes through."""

import logging
from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import resolve
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh

from agency_site.logs import requests
from agency_site.logs.requests import PROBES
from escalations.lib.api import problem_response

logger = logging.getLogger(__name__)

DATABASE_AWAY = (OperationalError, InterfaceError)
_RETRY_AFTER = 2
_API_DOCS = "/api/v1/docs"


def is_api(request: HttpRequest) -> bool:
    """Health checks and metrics count too: they are for programs, and know no session."""
    return request.path_info.startswith("/api/") or request.path_info.removesuffix("/") in PROBES


class _Middleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response


class RouteMiddleware(_Middleware):
    """Tells the log which route answered."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if trace := requests.current.get():
            trace.note_route(request)
        return response


class TidyUrlMiddleware(_Middleware):
    """NUL in a URL becomes U+FFFD before any query sees it, and the API ignores a trailing slash."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        request.META["QUERY_STRING"] = request.META.get("QUERY_STRING", "").replace("%00", "%EF%BF%BD")
        request.path_info = request.path_info.replace("\x00", "\ufffd")
        if is_api(request):
            request.path_info = request.path_info.removesuffix("/")
        return self.get_response(request)


class ApiMiddleware(_Middleware):
    """Takes an API call straight to its view: it has a token, and needs no session, CSRF check or CSP."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not is_api(request) or request.path_info == _API_DOCS:
            return self.get_response(request)
        match = request.resolver_match = resolve(request.path_info)
        try:
            response: HttpResponse = match.func(request, **match.kwargs)
        except DATABASE_AWAY as error:
            return database_away(request, error)
        if response.status_code == 405:  # django-ninja answers this one in plain text.
            allowed, response = response["Allow"], problem_response(405, f"This path takes only: {response['Allow']}.")
            response["Allow"] = allowed
        response["Cache-Control"] = "no-store"
        return response


class DatabaseAwayMiddleware(_Middleware):
    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return database_away(request, error) if isinstance(error, DATABASE_AWAY) else None


def database_away(request: HttpRequest, error: Exception) -> HttpResponse:
    """503 while the database is down, locked or out of disk, so that callers try again."""
    logger.warning("The database is away: %s", error)
    if is_api(request):
        response = problem_response(503, "The database can't be used just now. Try again.", retry_after=_RETRY_AFTER)
    else:
        response = HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": _RETRY_AFTER})
    response._has_been_logged = True  # type: ignore[attr-defined]  # Or Django would log each one as an error.
    return response


class NoStoreMiddleware(_Middleware):
    """Keeps cases and tokens out of caches, and out of the back button after a logout."""

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
        return response


class PageLoginMiddleware(LoginRequiredMiddleware):
    """Every page needs a login unless it is marked otherwise."""

    def process_view(self, request: HttpRequest, view_func: Any, view_args: Any, view_kwargs: Any) -> Any:
        if request.path_info == _API_DOCS:
            return None
        refusal = super().process_view(request, view_func, view_args, view_kwargs)
        # htmx would swap the login form into a corner of the page.
        return HttpResponseClientRefresh() if refusal and "HX-Request" in request.headers else refusal
