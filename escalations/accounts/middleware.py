"""Set `request.member` and the user's time zone for every page."""

from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django_htmx.middleware import HtmxDetails

from escalations.accounts.access import Member
from escalations.models import Actor, User


class PageRequest(HttpRequest):
    """A logged-in user's request."""

    user: User
    member: Member
    htmx: HtmxDetails


def member_middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[Any], HttpResponse]:
    def middleware(request: Any) -> HttpResponse:
        user = request.user
        request.member = Member(user) if user.is_authenticated else None
        with timezone.override(ZoneInfo(user.time_zone) if request.member and user.time_zone else None):
            return get_response(request)

    return middleware


def member_context(request: HttpRequest) -> dict[str, Any]:
    return {"member": getattr(request, "member", None)}


def operator(request: PageRequest) -> Actor:
    return Actor.operator(request.user)
