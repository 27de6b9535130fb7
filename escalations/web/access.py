"""The lookups with which every page begins. They authorise: what isn't the member's to see is a 404."""

from collections.abc import Callable
from typing import Any
from zoneinfo import ZoneInfo

from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django_htmx.middleware import HtmxDetails

from escalations.actions import deadlines
from escalations.models import Actor, Escalation, Role, User
from escalations.queries import escalations
from escalations.queries.access import Member


class PageRequest(HttpRequest):
    """A request from someone who is logged in."""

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


def case_for(request: PageRequest, public_id: str, role: Role = Role.AUDITOR) -> Escalation:
    """With its queue, agent, task, brief and decision, and its deadline applied."""
    try:
        escalation = escalations.find(request.member, public_id)
    except Escalation.DoesNotExist:
        raise Http404 from None
    request.member.require(role, escalation.queue_id)
    return deadlines.settle(escalation)


def operator(request: PageRequest) -> Actor:
    return Actor.operator(request.user)
