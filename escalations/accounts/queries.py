from collections import defaultdict
from dataclasses import dataclass

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Count, Prefetch, QuerySet, Sum
from django.utils import timezone

from escalations import clock
from escalations.accounts.access import Member
from escalations.accounts.names import comparable_name
from escalations.lib.text import storable
from escalations.models import Agent, Escalation, Membership, Queue, Role, Token, User
from escalations.models.queues import Invitation


def find_user(name: str) -> User | None:
    """Match case-insensitively, because phones capitalise input."""
    name = storable(name)
    return User.objects.filter(username=name).first() or User.objects.filter(username__iexact=name).first()


def has_admin() -> bool:
    return Membership.objects.filter(role=Role.ADMIN).exists()


def locked_out_names(queue: Queue) -> set[str]:
    """The members who are locked out from any IP address."""
    recent = AccessAttempt.objects.filter(
        username__in=queue.memberships.values("user__username"),
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
    )
    totals = recent.values("username", "ip_address").annotate(failures=Sum("failures_since_start"))
    return {total["username"] for total in totals.filter(failures__gte=settings.AXES_FAILURE_LIMIT)}


def pending_invitations(queue: Queue) -> QuerySet[Invitation]:
    unused = queue.invitations.filter(accepted_at=None, revoked_at=None, expires_at__gt=clock.now())
    return unused.exclude(created_by=None).order_by("-pk")


def find_invitation(secret: str) -> Invitation | None:
    return Invitation.objects.select_related("queue", "created_by").filter(digest=Token.hash_secret(secret)).first()


def invitation_error(invitation: Invitation) -> str | None:
    if invitation.is_setup and has_admin():
        return "Agency already has an admin. Log in, or ask them for an invitation."
    next_step = "Restart the server for a new one." if invitation.is_setup else "Ask an admin for a new one."
    if invitation.accepted_at:
        return f"This link has been used. {next_step}"
    if invitation.revoked_at:
        return f"This link was revoked. {next_step}"
    if invitation.expires_at <= clock.now():
        return f"This link has expired. {next_step}"
    return None


def active_tokens() -> QuerySet[Token]:
    return Token.objects.filter(revoked_at=None).order_by("-pk")


def agents_with_tokens(queue: Queue) -> QuerySet[Agent]:
    tokens = Prefetch("tokens", active_tokens(), to_attr="active_tokens")
    return queue.agents.select_related("supervisor").prefetch_related(tokens).order_by("name")


def agents_confusable_with(queue: Queue, name: str) -> list[Agent]:
    """The agents that a new name may be a misspelling of. There are none if an agent has exactly that name."""
    name = name.strip()
    wanted = comparable_name(name)
    similar = [agent for agent in queue.agents.order_by("name") if comparable_name(agent.name) == wanted]
    return [] if any(agent.name == name for agent in similar) else similar


@dataclass(frozen=True, slots=True)
class AgentNode:
    agent: Agent
    depth: int
    open_count: int
    inbox_count: int

    @property
    def indent(self) -> str:
        return "\N{NO-BREAK SPACE}" * 2 * (self.depth - 1) + "└\N{NO-BREAK SPACE}"


def hierarchies(member: Member) -> dict[Queue, list[AgentNode]]:
    """Each queue's agents, in depth-first order."""
    children: dict[tuple[int, int | None], list[Agent]] = defaultdict(list)
    for agent in Agent.objects.filter(queue_id__in=member.queue_ids).select_related("supervisor").order_by("-name"):
        children[agent.queue_id, agent.supervisor_id].append(agent)
    escalations = Escalation.objects.open().filter(queue_id__in=member.queue_ids)
    supervised = escalations.filter(waiting_on_until__isnull=False)
    open_counts = dict(escalations.values_list("agent").annotate(Count("pk")))
    inbox_counts = dict(supervised.values_list("waiting_on").annotate(Count("pk")))

    trees: dict[Queue, list[AgentNode]] = {queue: [] for queue in member.queues}
    for queue, nodes in trees.items():
        stack = [(agent, 0) for agent in children[queue.pk, None]]
        while stack:
            agent, depth = stack.pop()
            nodes.append(AgentNode(agent, depth, open_counts.get(agent.pk, 0), inbox_counts.get(agent.pk, 0)))
            stack += [(child, depth + 1) for child in children[queue.pk, agent.pk]]
    return trees


def get_operators(queue_id: int) -> QuerySet[User]:
    return User.objects.filter(
        is_active=True, memberships__queue_id=queue_id, memberships__role__in=[Role.OPERATOR, Role.ADMIN]
    ).order_by("username")
