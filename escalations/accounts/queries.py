from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Prefetch, QuerySet, Sum
from django.utils import timezone

from escalations import clock
from escalations.accounts.names import comparable_name
from escalations.lib.text import storable
from escalations.models import Agent, Membership, Queue, Role, Token, User
from escalations.models.logins import LoginAddress
from escalations.models.queues import Invitation
from escalations.models.sso import PasswordsOff

TOKENS_IN_A_ROW = 3
_MAX_SIMILAR = 5
_USERNAME_COLUMN_LENGTH = 150


def find_user(name: str) -> User | None:
    """Match case-insensitively, because phones capitalise input."""
    if len(name) > _USERNAME_COLUMN_LENGTH:  # SQLite refuses a very long LIKE pattern.
        return None
    name = storable(name)
    return User.objects.filter(username=name).first() or User.objects.filter(username__iexact=name).first()


def has_admin() -> bool:
    return Membership.objects.filter(role=Role.ADMIN).exists()


def passwords_are_on() -> bool:
    return not (settings.OIDC_ISSUER and PasswordsOff.objects.filter(issuer=settings.OIDC_ISSUER).exists())


def can_use_password(user: User) -> bool:
    return user.has_usable_password() and passwords_are_on()


def locked_out_names(queue: Queue) -> set[str]:
    """The members who are locked out from any IP address."""
    recent = AccessAttempt.objects.filter(
        username__in=queue.memberships.values("user__username"),
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
    )
    totals = recent.values("username", "ip_address").annotate(failures=Sum("failures_since_start"))
    return {total["username"] for total in totals.filter(failures__gte=settings.AXES_FAILURE_LIMIT)}


def locked_out_addresses() -> QuerySet[LoginAddress]:
    """The latest lockout comes first."""
    return LoginAddress.objects.filter(
        failures__gte=settings.LOGIN_ADDRESS_FAILURE_LIMIT, failures_expire_at__gt=clock.now()
    ).order_by("-failures_expire_at")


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
    """Each agent has its newest tokens: those that its row shows, and one more if there are others."""
    tokens = Prefetch("tokens", active_tokens()[: TOKENS_IN_A_ROW + 1], to_attr="newest_tokens")
    return queue.agents.select_related("supervisor").prefetch_related(tokens)


def agents_confusable_with(queue: Queue, name: str) -> list[str]:
    """The names that a new one may be a misspelling of. There are none if an agent has exactly that name."""
    name = storable(name.strip())
    return [] if queue.agents.filter(name=name).exists() else similar_names(queue.agents.all(), name)


def similar_names(agents: QuerySet[Agent], name: str) -> list[str]:
    wanted = comparable_name(name)
    names = agents.order_by("name").values_list("name", flat=True)
    return [each for each in names if comparable_name(each) == wanted][:_MAX_SIMILAR]


def get_operators(queue_id: int) -> QuerySet[User]:
    return User.objects.filter(
        is_active=True, memberships__queue_id=queue_id, memberships__role__in=[Role.OPERATOR, Role.ADMIN]
    ).order_by("username")
