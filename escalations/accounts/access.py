"""Who is calling, and what they may see and do."""

from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import Http404
from django.utils.functional import cached_property

from escalations.models import Agent, Escalation, EscalationQuerySet, Membership, Queue, Role, State, User

_RANK = {role.value: rank for rank, role in enumerate(Role)}


class Member:
    """A user, with their role in each queue."""

    def __init__(self, user: User) -> None:
        self.user = user

    @cached_property
    def memberships(self) -> list[Membership]:
        return list(Membership.objects.filter(user=self.user).select_related("queue").order_by("queue__name"))

    @property
    def queues(self) -> list[Queue]:
        return [membership.queue for membership in self.memberships]

    @property
    def queue_ids(self) -> list[int]:
        return self.queue_ids_with_role(Role.AUDITOR)

    @property
    def is_admin(self) -> bool:
        """Whether the user is an admin of any queue."""
        return bool(self.queue_ids_with_role(Role.ADMIN))

    @property
    def is_operator(self) -> bool:
        """Whether the user is an operator or admin of any queue."""
        return bool(self.queue_ids_with_role(Role.OPERATOR))

    def queue_ids_with_role(self, role: Role) -> list[int]:
        return [membership.queue_id for membership in self.memberships if _RANK[membership.role] >= _RANK[role]]

    def has(self, role: Role, queue_id: int) -> bool:
        return queue_id in self.queue_ids_with_role(role)

    def require(self, role: Role, queue_id: int) -> None:
        if queue_id not in self.queue_ids:
            raise Http404
        if not self.has(role, queue_id):
            raise PermissionDenied(f"Only an {role} of the queue may do this.")

    def queue(self, name: str, role: Role = Role.AUDITOR) -> Queue:
        queue = next((queue for queue in self.queues if queue.name == name), None)
        if queue is None:
            raise Http404
        self.require(role, queue.pk)
        return queue


Caller = Agent | Member


def visible_escalations(caller: Caller) -> EscalationQuerySet:
    if isinstance(caller, Member):
        return Escalation.objects.filter(queue_id__in=caller.queue_ids)
    return Escalation.objects.filter(Q(agent=caller) | Q(waiting_on=caller, state=State.OPEN))


def is_own(escalation: Escalation, caller: Caller) -> bool:
    """Whether the caller is the escalation's agent, who alone sees secrets unmasked."""
    return isinstance(caller, Agent) and escalation.agent_id == caller.pk
