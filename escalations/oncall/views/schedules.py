from datetime import UTC, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.signing import BadSignature, Signer
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from escalations import clock
from escalations.accounts.access import Member
from escalations.accounts.middleware import PageRequest
from escalations.lib.forms import errors_on, post_data, render_form
from escalations.lib.links import absolute_url
from escalations.models import Actor, Queue, Role, User
from escalations.models.oncall import Channel, Schedule
from escalations.oncall import calendar
from escalations.oncall.actions import schedules
from escalations.oncall.forms import MAX_TURNS, OverrideForm, ScheduleForm, TurnFormSet, with_another_row
from escalations.oncall.queries.schedules import get_rotation, on_call_now, visible_schedules, with_rotations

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
    token = _signer().sign(f"{schedule.pk}-{schedule.feed_version}-{user.pk}")
    return absolute_url(reverse("schedule-feed", args=[token]))


@login_not_required
@require_safe
def feed(request: HttpRequest, token: str) -> HttpResponse:
    """Calendar apps can't log in, so the URL is the credential. It works only while its owner is a member."""
    try:
        pk, version, user_pk = _signer().unsign(token).split("-")
    except BadSignature:
        raise Http404 from None
    user = get_object_or_404(User, pk=user_pk, is_active=True)
    now = clock.now()
    schedules = with_rotations(visible_schedules(Member(user)), now - FEED_PAST)
    schedule = get_object_or_404(schedules, pk=pk, feed_version=version)
    shifts = get_rotation(schedule).shifts(now - FEED_PAST, now + FEED_FUTURE)
    if "mine" in request.GET:
        shifts = [shift for shift in shifts if shift.person == user]
    url = absolute_url(schedule.get_absolute_url())
    body = calendar.ical_feed(schedule.name, shifts, uid=f"schedule-{pk}", url=url, now=now)
    return HttpResponse(body, content_type="text/calendar; charset=utf-8")


def _signer() -> Signer:
    return Signer(salt="escalations.schedule-feed", sep="~")


@require_safe
def queue_schedules(request: PageRequest, queue_name: str) -> HttpResponse:
    queue = request.member.queue(queue_name, Role.ADMIN)
    return render(request, "oncall/schedules.html", {"queue": queue, "rows": on_call_now(request.member, queue)})


def edit(request: PageRequest, queue_name: str, pk: int | None = None) -> HttpResponse:
    queue = request.member.queue(queue_name, Role.ADMIN)
    schedule = get_object_or_404(queue.schedules, pk=pk) if pk else _new_schedule(queue)
    data = post_data(request)
    if adding := "add_row" in request.POST:
        data = with_another_row(request.POST, MAX_TURNS)
    form = ScheduleForm(data, instance=schedule)
    initial = [{"person": turn.user_id} for turn in schedule.turns.all()] if pk and not data else None
    turns = TurnFormSet(data, initial=initial, form_kwargs={"queue": queue})
    if not adding and form.is_valid() and turns.is_valid():
        with errors_on(form):
            people = [row["person"] for row in turns.cleaned_data if row.get("person")]
            schedules.save_schedule(schedule, people, Actor.user(request.user))
            messages.success(request, "The schedule is saved.")
            return redirect(schedule)
    context = {"queue": queue, "schedule": schedule, "form": form, "turns": turns}
    return render(request, "oncall/schedule_form.html", context, status=422 if data and not adding else 200)


@require_POST
def delete(request: PageRequest, queue_name: str, pk: int) -> HttpResponse:
    schedules.delete_schedule(_get_schedule(request, pk, Role.ADMIN), Actor.user(request.user))
    messages.success(request, "The schedule is deleted.")
    return redirect("queue-schedules", queue_name)


def detail(request: PageRequest, pk: int) -> HttpResponse:
    """Show the calendar, or add an override. Times are entered and shown in the schedule's zone."""
    schedule = _get_schedule(request, pk, Role.OPERATOR if request.method == "POST" else Role.AUDITOR)
    with timezone.override(ZoneInfo(schedule.time_zone)):
        initial = {"person": request.user.pk, "start": clock.now(), "end": clock.now() + timedelta(days=1)}
        form = OverrideForm(post_data(request), initial=initial, queue=schedule.queue)
        if form.is_valid():
            start = form.cleaned_data["start"].astimezone(UTC)
            end = form.cleaned_data["end"].astimezone(UTC)
            with errors_on(form):
                schedules.add_override(schedule, form.cleaned_data["person"], start, end, Actor.user(request.user))
                messages.success(request, "The override is added.")
                return redirect(schedule)
        return render_form(request, "oncall/schedule.html", form, **_calendar_context(request, schedule))


@require_POST
def remove_override(request: PageRequest, pk: int, override_pk: int) -> HttpResponse:
    schedule = _get_schedule(request, pk, Role.OPERATOR)
    schedules.remove_override(get_object_or_404(schedule.overrides, pk=override_pk), Actor.user(request.user))
    messages.success(request, "The override is removed.")
    return redirect(schedule)


@require_POST
def revoke_feeds(request: PageRequest, pk: int) -> HttpResponse:
    schedule = _get_schedule(request, pk, Role.ADMIN)
    schedules.revoke_feeds(schedule, Actor.user(request.user))
    messages.success(request, "The old links no longer work. Everyone has a new one on this page.")
    return redirect(schedule)


def _get_schedule(request: PageRequest, pk: int, role: Role) -> Schedule:
    schedule = get_object_or_404(visible_schedules(request.member), pk=pk)
    request.member.require(role, schedule.queue_id)
    return schedule


def _new_schedule(queue: Queue) -> Schedule:
    """Start on a Monday that has passed in every time zone, so that someone is on call immediately."""
    first_day = calendar.week_start((clock.now() - timedelta(days=2)).date())
    zone = timezone.get_current_timezone_name()
    return Schedule(queue=queue, days=Schedule.Length.WEEKLY, time_zone=zone, first_day=first_day, handover=time(9))


def _calendar_context(request: PageRequest, schedule: Schedule) -> dict[str, Any]:
    now = clock.now()
    today = timezone.localdate(now)
    monday = calendar.week_start(calendar.parse_day(request.GET.get("from", ""), today))
    since = min(now, datetime.combine(monday, time(), ZoneInfo(schedule.time_zone)))
    schedule = with_rotations(visible_schedules(request.member), since).get(pk=schedule.pk)
    rotation = get_rotation(schedule)
    return {
        "schedule": schedule,
        "on_call": rotation.on_call(now),
        "today": today,
        "days": calendar.days_from(rotation, monday),
        "earlier": monday - timedelta(weeks=calendar.WEEKS),
        "later": monday + timedelta(weeks=calendar.WEEKS),
        "overrides": [override for override in schedule.overrides.all() if override.end > now],
        "feed_url": feed_url(schedule, request.user),
        "may_override": request.member.has(Role.OPERATOR, schedule.queue_id),
        "may_edit": request.member.has(Role.ADMIN, schedule.queue_id),
    }
