"""Who is on call, as a page and as a calendar feed."""

from datetime import timedelta

from django.contrib.auth.decorators import login_not_required
from django.core.signing import BadSignature, Signer
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from escalations import clock
from escalations.models import Role, User
from escalations.models.oncall import Channel, Schedule
from escalations.oncall import ical
from escalations.oncall.rotations import Shift
from escalations.queries.access import Member
from escalations.queries.oncall.contents import link
from escalations.queries.oncall.schedules import on_call_now, rotation_of, schedules_for, with_rotations
from escalations.web.access import PageRequest

FEED_PAST = timedelta(days=30)
FEED_FUTURE = timedelta(days=180)


@require_safe
def overview(request: PageRequest) -> HttpResponse:
    member = request.member
    context = {
        "rows": on_call_now(member),
        "is_unreachable": member.is_operator and not request.user.channels.filter(state=Channel.State.ON).exists(),
        "administered": [queue for queue in member.queues if member.has(Role.ADMIN, queue.pk)],
    }
    return render(request, "oncall/overview.html", context)


def feed_url(schedule: Schedule, user: User) -> str:
    return link(reverse("schedule-feed", args=[_signer().sign(f"{schedule.pk}-{schedule.feed_version}-{user.pk}")]))


@login_not_required
@require_safe
def feed(request: HttpRequest, token: str) -> HttpResponse:
    """Calendar programs can't log in, so the link is the credential. It dies with its owner's membership."""
    try:
        pk, version, user_pk = _signer().unsign(token).split("-")
    except BadSignature:
        raise Http404 from None
    user, now = get_object_or_404(User, pk=user_pk, is_active=True), clock.now()
    schedules = with_rotations(schedules_for(Member(user)), now - FEED_PAST)
    schedule = get_object_or_404(schedules, pk=pk, feed_version=version)
    shifts = [
        Shift(shift.person.username, shift.start, shift.end, shift.is_override)
        for shift in rotation_of(schedule).shifts(now - FEED_PAST, now + FEED_FUTURE)
        if shift.person == user or "mine" not in request.GET
    ]
    body = ical.feed(schedule.name, shifts, uid=f"schedule-{pk}", url=link(schedule.get_absolute_url()), now=now)
    return HttpResponse(body, content_type="text/calendar; charset=utf-8")


def _signer() -> Signer:
    return Signer(salt="escalations.schedule-feed", sep="~")
