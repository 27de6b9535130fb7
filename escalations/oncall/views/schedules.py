from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.formats import date_format
from django.views.decorators.http import require_POST, require_safe

from escalations import clock
from escalations.accounts.middleware import PageRequest
from escalations.lib.forms import errors_as_messages, errors_on, post_data, render_form
from escalations.models import Actor, Queue, Role, User
from escalations.models.oncall import Override, Schedule
from escalations.oncall import calendar
from escalations.oncall.actions import schedules
from escalations.oncall.forms.fields import with_another_row
from escalations.oncall.forms.schedules import MAX_TURNS, OverrideForm, ScheduleForm, TurnFormSet
from escalations.oncall.queries.commitments import LOOK_AHEAD, steps_naming
from escalations.oncall.queries.schedules import (
    former_operators,
    get_rotation,
    on_call_now,
    reachable_user_ids,
    visible_schedules,
    with_rotations,
)
from escalations.oncall.rotations import Rotation
from escalations.oncall.views.feeds import feed_url


@require_safe
def overview(request: PageRequest) -> HttpResponse:
    member = request.member
    context = {
        "rows": on_call_now(member),
        "is_unreachable": member.is_operator and not reachable_user_ids([request.user]),
        "administered": [queue for queue in member.queues if member.has(Role.ADMIN, queue.pk)],
    }
    return render(request, "oncall/overview.html", context)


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
    named = [turn.user_id for turn in schedule.turns.all()] if pk else []
    initial = None if data else [{"person": person} for person in named]
    turns = TurnFormSet(data, initial=initial, form_kwargs={"queue": queue, "named": named})
    if not adding and form.is_valid() and turns.is_valid():
        with errors_on(form):
            people = [row["person"] for row in turns.cleaned_data if row.get("person")]
            before = _current_rotation(schedule) if pk else None
            schedules.save_schedule(schedule, people, Actor.user(request.user))
            messages.success(request, _saved_message(before, _current_rotation(schedule)))
            return redirect(schedule)
    is_refused = data is not None and not adding
    context = {
        "queue": queue,
        "schedule": schedule,
        "form": form,
        "turns": turns,
        "is_refused": is_refused,
        "steps": steps_naming(queue, schedule) if pk else [],
    }
    return render(request, "oncall/schedule_form.html", context, status=422 if is_refused else 200)


@require_POST
def delete(request: PageRequest, queue_name: str, pk: int) -> HttpResponse:
    queue = request.member.queue(queue_name, Role.ADMIN)
    schedule = get_object_or_404(queue.schedules, pk=pk)
    steps = steps_naming(queue, schedule)
    schedules.delete_schedule(schedule, Actor.user(request.user))
    if steps:
        messages.warning(request, f"The schedule is deleted. Check where it was used: {'; '.join(steps)}.")
    else:
        messages.success(request, "The schedule is deleted.")
    return redirect("queue-schedules", queue.name)


def detail(request: PageRequest, pk: int) -> HttpResponse:
    """Show the calendar, or add an override. Times are in the person's zone, or the schedule's if they have none."""
    schedule = _get_schedule(request, pk, Role.OPERATOR if request.method == "POST" else Role.AUDITOR)
    zone = ZoneInfo(request.user.time_zone or schedule.time_zone)
    with timezone.override(zone):
        now = clock.now()
        initial = {"person": request.user.pk, "start": now, "end": now + timedelta(days=1), "time_zone": zone.key}
        form = OverrideForm(post_data(request), initial=initial, schedule=schedule)
        if form.is_valid():
            data = form.cleaned_data
            with errors_on(form):
                actor = Actor.user(request.user)
                override = schedules.add_override(schedule, data["person"], data["start"], data["end"], actor)
                messages.success(request, _added_message(override, form.zone))
                return redirect(schedule)
        return render_form(request, "oncall/schedule.html", form, **_calendar_context(request, schedule, zone))


@require_POST
def remove_override(request: PageRequest, pk: int, override_pk: int) -> HttpResponse:
    schedule = _get_schedule(request, pk, Role.OPERATOR)
    override = get_object_or_404(schedule.overrides, pk=override_pk)
    with errors_as_messages(request):
        has_started = override.start < clock.now()
        schedules.remove_override(override, Actor.user(request.user))
        messages.success(request, "The override has ended." if has_started else "The override is removed.")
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


def _current_rotation(schedule: Schedule) -> Rotation:
    return get_rotation(get_object_or_404(with_rotations(Schedule.objects.all()), pk=schedule.pk))


def _saved_message(before: Rotation | None, after: Rotation) -> str:
    now = clock.now()

    def plan(rotation: Rotation) -> list[tuple[User, datetime, datetime]]:
        return [(shift.person, max(shift.start, now), shift.end) for shift in rotation.shifts(now, now + LOOK_AHEAD)]

    if before is None or plan(before) == plan(after):
        return "The schedule is saved."
    previous = before.on_call(now) or "nobody"
    current = after.on_call(now) or "nobody"
    handover = "" if previous == current else f", and {current} is on call now in place of {previous}"
    return f"The schedule is saved. The coming shifts have changed{handover}."


def _added_message(override: Override, zone: ZoneInfo) -> str:
    def local(moment: datetime) -> str:
        moment = moment.astimezone(zone)
        return f"{date_format(moment, 'D j M H:i')} {moment.tzname()}"

    start = "now" if override.start <= clock.now() else local(override.start)
    return f"The override is added: {override.user} is on call from {start} until {local(override.end)}."


def _calendar_context(request: PageRequest, schedule: Schedule, zone: ZoneInfo) -> dict[str, Any]:
    today = timezone.localdate(clock.now(), zone)
    monday = calendar.week_start(calendar.parse_day(request.GET.get("from", ""), today))
    since = min(clock.now(), datetime.combine(monday, time(), zone))
    schedule = get_object_or_404(with_rotations(visible_schedules(request.member), since), pk=schedule.pk)
    rotation = get_rotation(schedule)
    now = clock.now()
    on_call = rotation.on_call(now)
    return {
        "schedule": schedule,
        "zone": zone,
        "now": now,
        "on_call": on_call,
        "is_unreachable": on_call and not reachable_user_ids([on_call]),
        "former_operators": former_operators(schedule),
        "next_gap": next(iter(rotation.gaps(now, now + LOOK_AHEAD)), None),
        "today": today,
        "days": calendar.days_from(rotation, monday, zone),
        "earlier": monday - timedelta(weeks=calendar.WEEKS),
        "later": monday + timedelta(weeks=calendar.WEEKS),
        "overrides": [override for override in schedule.overrides.all() if override.end > now],
        "feed_url": feed_url(schedule, request.user),
        "may_override": request.member.has(Role.OPERATOR, schedule.queue_id),
        "may_edit": request.member.has(Role.ADMIN, schedule.queue_id),
    }
