"""The audit log, as far as a member may read it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from escalations.accounts.access import Member, visible_escalations
from escalations.cases.filters import read_time
from escalations.lib.exceptions import Invalid
from escalations.lib.json.fields import Fields
from escalations.lib.pagination import Page
from escalations.models import Event, Role, User

_TYPE = re.compile(r"[a-z_]+(\.[a-z_]+)?")


@dataclass(frozen=True, slots=True)
class EventFilters:
    escalation_id: str | None = None
    queue: str | None = None
    type: str | None = None
    actor: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    order: str | None = None

    @classmethod
    def read(cls, parameters: Mapping[str, Any]) -> "EventFilters":
        fields = Fields({name: value.strip() for name, value in parameters.items() if value.strip()})
        filters = cls(
            escalation_id=fields.text("escalation_id"),
            queue=fields.text("queue"),
            type=(fields.text("type") or "").lower(),
            actor=fields.text("actor"),
            since=read_time(fields, "since"),
            until=read_time(fields, "until", end_of_day=True),
            order=fields.word("order", ["newest", "oldest"]),
        )
        if filters.type and not _TYPE.fullmatch(filters.type):
            fields.add_error("type", "must be a type such as escalation.decided, or its first word")
        fields.check()
        return filters


def page(member: Member, filters: EventFilters, cursor: str | None, limit: int) -> Page[Event]:
    """Raises `Escalation.DoesNotExist` for an escalation that isn't the member's to see."""
    oldest_first = filters.order == "oldest" if filters.order else bool(filters.escalation_id)
    events = _matching(filters).order_by("pk" if oldest_first else "-pk")
    if cursor:
        if not re.fullmatch(r"[0-9]{1,18}", cursor):
            raise Invalid.at("/cursor", "`cursor` must be a `next_cursor` from an earlier answer.")
        events = events.filter(**{"pk__gt" if oldest_first else "pk__lt": int(cursor)})
    # A query for each part, as each can then walk its own index and stop early.
    ids = [
        pk for part in _parts(member, filters) for pk in events.filter(part).values_list("pk", flat=True)[: limit + 1]
    ]
    ids.sort(reverse=not oldest_first)
    items = _described().filter(pk__in=ids[:limit]).order_by("pk" if oldest_first else "-pk")
    return Page(list(items), str(ids[limit - 1]) if len(ids) > limit else None)


def find(member: Member, pk: int) -> Event | None:
    return _described().filter(pk=pk).first() if is_visible(member, pk) else None


def is_visible(member: Member, pk: int) -> bool:
    return Event.objects.filter(Q(queue__in=member.queue_ids) | _outside_queues(member), pk=pk).exists()


def types() -> list[str]:
    """Those that have happened, by hopping along their index."""
    found: list[str] = []
    all_types = Event.objects.order_by("type").values_list("type", flat=True)
    while following := all_types.filter(type__gt=found[-1] if found else "").first():
        found.append(following)
    return found


def _matching(filters: EventFilters) -> QuerySet[Event]:
    wanted = {"actor_name": filters.actor, "at__gte": filters.since, "at__lte": filters.until}
    events = Event.objects.filter(**{column: value for column, value in wanted.items() if value})
    if not filters.type:
        return events
    if "." in filters.type:
        return events.filter(type=filters.type)
    return events.filter(type__in=[each for each in types() if each.startswith(f"{filters.type}.")])


def _parts(member: Member, filters: EventFilters) -> list[Q]:
    if filters.escalation_id:
        return [Q(escalation=visible_escalations(member).only("pk").get(public_id=filters.escalation_id))]
    if filters.queue:
        return [Q(queue=queue) for queue in member.queues if queue.name == filters.queue]
    return [*(Q(queue=queue) for queue in member.queues), _outside_queues(member)]


def _outside_queues(member: Member) -> Q:
    """A login or a person's token is for that person to see, and for the admins and auditors of their queues."""
    overseen = [each.queue_id for each in member.memberships if each.role in (Role.ADMIN, Role.AUDITOR)]
    people = User.objects.filter(Q(pk=member.user.pk) | Q(memberships__queue__in=overseen)).values("pk")
    about = Q(user__in=people) | Q(user=None, actor_type="user", actor_id__in=people)
    if overseen:  # Such as a failed login under a name that is nobody's.
        about |= Q(user=None) & ~Q(actor_type="user")
    return Q(queue=None) & about


def _described() -> QuerySet[Event]:
    own = ("type", "at", "actor_type", "actor_id", "actor_name", "data")
    related = ("queue__name", "task__name", "escalation__public_id", "escalation__kind", "user__username")
    return Event.objects.select_related("queue", "task", "escalation", "user").only(*own, *related)
