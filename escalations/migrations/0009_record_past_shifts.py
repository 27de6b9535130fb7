"""Records each schedule's shifts so far, without the times when the audit log shows that a person wasn't an operator.

Also removes the unfinished overrides of former operators, and adds the key that ties calendar links to a membership.
"""

import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import migrations, models

from escalations import clock
from escalations.oncall.rotations import Rotation, Shift

_OPERATOR_ROLES = ("operator", "admin")
# The key of the event's data that holds the role before it. Someone who is added had none.
_PREVIOUS_ROLE = {"member.added": None, "member.removed": "role", "member.role_changed": "from"}
_BEGINNING = datetime(1999, 1, 1, tzinfo=UTC)  # Before any first day that a schedule can have.


def _record_past_shifts(apps: Any, editor: Any) -> None:
    PastShift = apps.get_model("escalations", "PastShift")
    for schedule in apps.get_model("escalations", "Schedule").objects.all():
        turns = list(schedule.turns.select_related("user"))
        overrides = list(schedule.overrides.select_related("user"))
        periods = list(_operators_over_time(schedule.queue, schedule.recorded_until))
        shifts: list[Shift] = []
        for start, end, operators in reversed(periods):
            rotation = Rotation(
                [turn.user if turn.user_id in operators else None for turn in turns],
                schedule.days,
                schedule.first_day,
                schedule.handover,
                ZoneInfo(schedule.time_zone),
                [Shift(cover.user, cover.start, cover.end) for cover in overrides if cover.user_id in operators],
                since=start,
                past=shifts,
            )
            shifts = rotation.shifts(_BEGINNING, end)
        PastShift.objects.bulk_create(
            PastShift(
                schedule=schedule,
                user=shift.person,
                start=shift.start,
                end=min(shift.end, schedule.recorded_until),
                is_override=shift.is_override,
            )
            for shift in shifts
        )
        _, _, current_operators = periods[0]
        schedule.overrides.filter(end__gt=schedule.recorded_until).exclude(user__in=current_operators).delete()


def _operators_over_time(queue: Any, end: datetime) -> Iterator[tuple[datetime, datetime, set[int]]]:
    """Yield (start, end, operators' ids), newest first, by undoing each change of membership."""
    operators = set(queue.memberships.filter(role__in=_OPERATOR_ROLES).values_list("user", flat=True))
    for event in queue.events.filter(type__in=_PREVIOUS_ROLE).order_by("-pk"):
        start = min(event.at, end)
        yield start, end, operators
        end = start
        user = {event.data.get("user_id")}
        was_operator = event.data.get(_PREVIOUS_ROLE[event.type]) in _OPERATOR_ROLES
        operators = operators | user if was_operator else operators - user
    yield _BEGINNING, end, operators


def _revoke_returners_links(apps: Any, editor: Any) -> None:
    """Version 1.0.0 revived the calendar links of someone who was removed and invited back."""
    memberships = apps.get_model("escalations", "Membership").objects
    for event in apps.get_model("escalations", "Event").objects.filter(type="member.removed"):
        if isinstance(user_id := event.data.get("user_id"), int):
            memberships.filter(queue=event.queue_id, user=user_id).update(feed_key=secrets.token_hex(8))


class Migration(migrations.Migration):
    dependencies = [("escalations", "0008_paging_alerts")]
    operations = [
        migrations.AddField("membership", "feed_key", models.CharField(blank=True, max_length=16)),
        migrations.AddField("schedule", "recorded_until", models.DateTimeField(default=clock.now)),
        migrations.CreateModel(
            "PastShift",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.DateTimeField()),
                ("end", models.DateTimeField()),
                ("is_override", models.BooleanField()),
                ("schedule", models.ForeignKey("escalations.schedule", models.CASCADE, related_name="past_shifts")),
                ("user", models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)),
            ],
            options={"ordering": ["start"]},
        ),
        migrations.RunPython(_record_past_shifts),
        migrations.RunPython(_revoke_returners_links),
    ]
