"""A schedule's iCal feed. Calendar apps can't log in, so the URL is the credential."""

from collections.abc import Sequence
from datetime import timedelta

from django.contrib.auth.decorators import login_not_required
from django.core.signing import BadSignature, Signer
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_safe

from escalations import clock
from escalations.lib.links import absolute_url
from escalations.models import Membership, User
from escalations.models.oncall import Schedule
from escalations.oncall import calendar
from escalations.oncall.queries.schedules import get_rotation, with_rotations
from escalations.oncall.rotations import Gap, Shift

FEED_PAST = timedelta(days=30)
FEED_FUTURE = timedelta(days=180)


def feed_url(schedule: Schedule, user: User) -> str:
    membership = get_object_or_404(Membership, queue=schedule.queue_id, user=user)
    return absolute_url(reverse("schedule-feed", args=[_signer().sign(_payload(schedule, membership))]))


@login_not_required
@require_safe
def feed(request: HttpRequest, token: str) -> HttpResponse:
    """A link works until an admin revokes it, or the membership that it was issued to ends."""
    try:
        payload = _signer().unsign(token)
    except BadSignature:
        raise Http404 from None
    pk, _, user_pk, *_ = payload.split("-")
    now = clock.now()
    start = now - FEED_PAST
    schedule = get_object_or_404(with_rotations(Schedule.objects.all(), start), pk=pk)
    membership = get_object_or_404(Membership, queue=schedule.queue_id, user=user_pk, user__is_active=True)
    if payload != _payload(schedule, membership):
        raise Http404
    rotation = get_rotation(schedule)
    periods: Sequence[Shift | Gap]
    if "mine" in request.GET:
        periods = [shift for shift in rotation.shifts(start, now + FEED_FUTURE) if shift.person == membership.user]
    else:
        periods = rotation.timeline(start, now + FEED_FUTURE)
        if isinstance(periods[0], Gap) and periods[0].end <= now:
            periods = periods[1:]  # The time before the schedule began isn't a gap worth showing.
    url = absolute_url(schedule.get_absolute_url())
    body = calendar.ical_feed(schedule.name, periods, uid=f"schedule-{pk}", url=url, now=now)
    return HttpResponse(body, content_type="text/calendar; charset=utf-8")


def _payload(schedule: Schedule, membership: Membership) -> str:
    payload = f"{schedule.pk}-{schedule.feed_version}-{membership.user_id}"
    return f"{payload}-{membership.feed_key}" if membership.feed_key else payload


def _signer() -> Signer:
    return Signer(salt="escalations.schedule-feed", sep="~")
