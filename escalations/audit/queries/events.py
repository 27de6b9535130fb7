"""The events that a member may read."""

from django.db.models import Case, Q, QuerySet, When

from escalations.accounts.access import Member, visible_escalations
from escalations.audit.forms import EventFilterForm
from escalations.events.types import EventType
from escalations.lib.filters import Filters
from escalations.lib.pagination import Page, decode_id_cursor
from escalations.models import Event, Role, User


def page(member: Member, filters: Filters, cursor: str | None, limit: int) -> Page[Event]:
    """Raises `Escalation.DoesNotExist` for an escalation that the member may not see."""
    oldest_first = filters.get("order", "oldest" if "escalation_id" in filters else "newest") == "oldest"
    order = "pk" if oldest_first else "-pk"
    events = _matching(filters).order_by(order)
    if cursor:
        events = events.filter(**{"pk__gt" if oldest_first else "pk__lt": decode_id_cursor(cursor)})
    # One query for each part, so that each can use its own index and stop early.
    ids = [
        pk for part in _parts(member, filters) for pk in events.filter(part).values_list("pk", flat=True)[: limit + 1]
    ]
    ids.sort(reverse=not oldest_first)
    items = _with_subjects().filter(pk__in=ids[:limit]).order_by(order)
    return Page(list(items), str(ids[limit - 1]) if len(ids) > limit else None)


def find(member: Member, pk: int) -> Event | None:
    return _with_subjects().filter(pk=pk).first() if is_visible(member, pk) else None


def is_visible(member: Member, pk: int) -> bool:
    return Event.objects.filter(Q(queue__in=member.queue_ids) | _outside_queues(member), pk=pk).exists()


def types() -> list[str]:
    """The types that occur in the log, found with one index lookup each."""
    found: list[str] = []
    all_types = Event.objects.order_by("type").values_list("type", flat=True)
    while following := all_types.filter(type__gt=found[-1] if found else "").first():
        found.append(following)
    return found


def _matching(filters: Filters) -> QuerySet[Event]:
    events: QuerySet[Event] = EventFilterForm.apply(Event.objects.all(), filters)
    type = filters.get("type")
    if not type:
        return events
    if "." in type:
        return events.filter(type=type)
    return events.filter(type__in=[name for name in types() if name.startswith(f"{type}.")])


def _parts(member: Member, filters: Filters) -> list[Q]:
    if "escalation_id" in filters:
        return [Q(escalation=visible_escalations(member).only("pk").get(public_id=filters["escalation_id"]))]
    if "queue" in filters:
        return [Q(queue=queue) for queue in member.queues if queue.name == filters["queue"]]
    return [*(Q(queue=queue) for queue in member.queues), _outside_queues(member)]


def _outside_queues(member: Member) -> Q:
    """Events about a person, such as logins, are visible to them and to their queues' admins and auditors.

    A removed member's events stay visible up to the removal.
    """
    overseen = [held.queue_id for held in member.memberships if held.role in (Role.ADMIN, Role.AUDITOR)]
    people = User.objects.filter(Q(pk=member.user.pk) | Q(memberships__queue__in=overseen)).values("pk")
    about = Q(user__in=people) | Q(user=None, actor_type="user", actor_id__in=people)
    if removals := _last_removals(overseen):
        about |= _before(removals, "user") | (Q(user=None, actor_type="user") & _before(removals, "actor_id"))
    if overseen:  # Such as a failed login with an unknown username.
        about |= Q(user=None) & ~Q(actor_type="user")
    return Q(queue=None) & about


def _last_removals(queue_ids: list[int]) -> dict[int, int]:
    """Map the id of each person who was removed from one of these queues to the id of their latest removal."""
    removals = Event.objects.filter(type=EventType.MEMBER_REMOVED).order_by("pk").values_list("pk", "queue", "data")
    # Filter in Python: in SQL, the planner could prefer the queue's index to the type's.
    return {
        data["user_id"]: pk
        for pk, queue_id, data in removals
        if queue_id in queue_ids and isinstance(data.get("user_id"), int)
    }


def _before(removals: dict[int, int], column: str) -> Q:
    # One CASE, because SQLite limits a chain of ORs to 1,000.
    return Q(pk__lt=Case(*(When(Q((column, user_id)), then=pk) for user_id, pk in removals.items())))


def _with_subjects() -> QuerySet[Event]:
    own = ("type", "at", "actor_type", "actor_id", "actor_name", "data")
    related = ("queue__name", "task__name", "escalation__public_id", "escalation__kind", "user__username")
    return Event.objects.select_related("queue", "task", "escalation", "user").only(*own, *related)
