"""Who is calling, and what they may see and do."""

from functools import cached_property

from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import Http404

from escalations.lib import prepared_sql
from escalations.models import (
    Agent,
    Escalation,
    EscalationQuerySet,
    Membership,
    Queue,
    Role,
    State,
    Token,
    User,
    presence,
)

_RANK = {role.value: rank for rank, role in enumerate(Role)}
_LIVE_TOKEN = f"""SELECT {prepared_sql.columns(Token)}, {prepared_sql.columns(Agent)}, {prepared_sql.columns(Queue)},
    EXISTS (SELECT 1 FROM escalations_rule WHERE queue_id = escalations_queue.id),
    EXISTS (SELECT 1 FROM escalations_channel WHERE queue_id = escalations_queue.id)
        OR EXISTS (SELECT 1 FROM escalations_policy WHERE queue_id = escalations_queue.id)
    FROM escalations_token
    LEFT JOIN escalations_agent ON escalations_agent.id = agent_id
    LEFT JOIN escalations_queue ON escalations_queue.id = queue_id
    WHERE digest = %s AND revoked_at IS NULL"""


class Member:
    """A person, with their roles."""

    def __init__(self, user: User) -> None:
        self.user = user

    @cached_property
    def memberships(self) -> list[Membership]:
        return list(Membership.objects.filter(user=self.user).select_related("queue").order_by("queue__name"))

    @cached_property
    def present(self) -> set[str]:
        return presence.on_every_page(self.user)

    @property
    def queues(self) -> list[Queue]:
        return [membership.queue for membership in self.memberships]

    @property
    def queue_ids(self) -> list[int]:
        return self.queue_ids_as(Role.AUDITOR)

    @property
    def is_admin(self) -> bool:
        """Of any queue."""
        return bool(self.queue_ids_as(Role.ADMIN))

    @property
    def is_operator(self) -> bool:
        """Or more, in any queue."""
        return bool(self.queue_ids_as(Role.OPERATOR))

    def queue_ids_as(self, role: Role) -> list[int]:
        return [each.queue_id for each in self.memberships if _RANK[each.role] >= _RANK[role]]

    def has(self, role: Role, queue_id: int) -> bool:
        return queue_id in self.queue_ids_as(role)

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


def find_token(secret: str) -> Token | None:
    found = prepared_sql.execute(_LIVE_TOKEN, [Token.digest_of(secret)])
    if not found:
        return None
    token: Token
    token, agent, queue = prepared_sql.load_each(found[0], Token, Agent, Queue)
    if agent:
        token.agent, agent.queue = agent, queue
        queue.may_have_rules, queue.may_page = found[0][-2:]
    return token if token.user is None or token.user.is_active else None


def visible_escalations(caller: Caller) -> EscalationQuerySet:
    if isinstance(caller, Member):
        return Escalation.objects.filter(queue_id__in=caller.queue_ids)
    return Escalation.objects.filter(Q(agent=caller) | Q(waiting_on=caller, state=State.OPEN))


def is_own(escalation: Escalation, caller: Caller) -> bool:
    """Only its own agent gets a brief or a result unmasked."""
    return isinstance(caller, Agent) and escalation.agent_id == caller.pk
