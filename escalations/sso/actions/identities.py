"""Linking accounts to the provider, and letting people in."""

from django.conf import settings
from django.core.cache import cache
from django.db import IntegrityError, transaction

from escalations.accounts.actions import invitations, members, users
from escalations.accounts.queries import can_use_password
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Membership, Queue, Role, User
from escalations.models.queues import Invitation
from escalations.models.sso import Identity
from escalations.sso import queries
from escalations.sso.actions.roles import apply_roles
from escalations.sso.claims import Claims
from escalations.sso.exceptions import NoAccess, Refusal

_STRANGER_EVENT_SECONDS = 3600


def admit(claims: Claims, invitation: Invitation | None, address: str) -> tuple[User, list[str]]:
    """Find or create the person's account and update its roles. Return it, with any warnings for them.

    Raises `NoAccess` only after the commit, so that lost roles stay lost.
    """
    with transaction.atomic():
        identity = queries.find_identity(claims.subject)
        warnings: list[str] = []
        user = users.lock_user(identity.user) if identity else _sign_up(claims, invitation, warnings)
        if user and user.is_active and _update_roles(user, claims):
            if identity:
                Identity.objects.filter(pk=identity.pk).update(label=claims.label)
            if identity and invitation:
                _accept(invitation, user, warnings)
            if user.memberships.exists():
                return user, warnings + _withheld_warnings(claims)
        refusal = _explain_refusal(user, claims)
        _record_refusal(user, claims, refusal, address)
    raise NoAccess(refusal, user)


@transaction.atomic
def link_own(user: User, claims: Claims) -> list[str]:
    """Link a logged-in user, give them their groups' roles, and return any warnings."""
    link(user, claims.subject, claims.label, Actor.user(user))
    _update_roles(user, claims)
    return _withheld_warnings(claims)


@transaction.atomic
def link(user: User, subject: str, label: str, actor: Actor) -> None:
    users.lock_user(user)
    issuer = settings.OIDC_ISSUER
    if (existing := queries.find_identity(subject)) and existing.user != user:
        raise Invalid.at(
            "",
            f"{existing.label} is already linked to the account {existing.user}. "
            f"Whoever runs this server can free it with `agency sso unlink {existing.user}`.",
        )
    if existing:
        return
    if user.identities.filter(issuer=issuer).exists():
        raise Invalid.at("", f"{user} is already linked to someone else at the provider. Unlink that first.")
    try:
        Identity.objects.create(user=user, issuer=issuer, subject=subject, label=label)
    except IntegrityError:
        raise Invalid.at("", f"Another request linked {label} a moment ago. Try again.") from None
    record_event(
        EventType.USER_SSO_LINKED, actor, user, user=user.username, user_id=user.pk, issuer=issuer, subject=subject
    )


@transaction.atomic
def unlink_own(user: User) -> None:
    user = users.lock_user(user)
    if not can_use_password(user):
        raise Invalid.at("", "Single sign-on is your only way to log in, so you can't unlink it.")
    mapped = Membership.objects.filter(user=user, mapped_role__isnull=False).order_by("queue_id")
    for membership in mapped:
        queue = Queue.objects.lock(membership.queue_id)
        if membership.role == Role.ADMIN:
            members.require_another_admin(queue, user)
    unlink(user, Actor.user(user))


@transaction.atomic
def unlink(user: User, actor: Actor) -> None:
    """Also take away the user's mapped roles, which no login would update any more."""
    users.lock_user(user)
    identities = list(user.identities.all())
    if not identities:
        raise Invalid.at("", f"{user} isn't linked to single sign-on.")
    apply_roles(user, {}, actor)
    for identity in identities:
        identity.delete()
        data = {"user": user.username, "user_id": user.pk, "issuer": identity.issuer, "subject": identity.subject}
        record_event(EventType.USER_SSO_UNLINKED, actor, user, **data)


def _sign_up(claims: Claims, invitation: Invitation | None, warnings: list[str]) -> User | None:
    """Create an account only for someone who will have a role."""
    roles = queries.roles_for(claims)
    if not (roles or invitation):
        return None
    wanted = queries.preferred_username(claims)
    user = users.build_user(queries.free_username(wanted), None)
    queues = [Queue.objects.lock(pk) for pk in sorted({*roles, *([invitation.queue_id] if invitation else [])})]
    if invitation:
        invitations.accept_invitation(invitation, user)
    else:
        users.save_new_user(user, queues[0])
    link(user, claims.subject, claims.label, Actor.user(user))
    if user.username != wanted:
        warnings.append(
            f"The name {wanted} is taken, so your new account is {user}. If {wanted} is yours too, "
            "ask whoever runs this server to link that account instead."
        )
    return user


def _accept(invitation: Invitation, user: User, warnings: list[str]) -> None:
    try:
        invitations.accept_invitation(invitation, user)
    except Invalid as invalid:
        warnings.append(str(invalid))


def _update_roles(user: User, claims: Claims) -> bool:
    """Apply the mappings. Return False if a role was left as it is, because it may depend on a withheld claim."""
    roles = queries.roles_for(claims)
    held = user.memberships.filter(queue__in=queries.unreadable_queue_ids(claims), mapped_role__isnull=False)
    unconfirmed = set()
    for membership in held:
        mapped = roles.get(membership.queue_id, "")
        if queries.highest_role(membership.role, mapped) != mapped:
            unconfirmed.add(membership.queue_id)
    apply_roles(user, roles, skip=unconfirmed)
    return not unconfirmed


def _withheld_warnings(claims: Claims) -> list[str]:
    warning = "The provider left out your groups, as it does when there are too many. You may be missing roles."
    return [warning] if queries.unreadable_queue_ids(claims) else []


def _explain_refusal(user: User | None, claims: Claims) -> Refusal:
    if user and not user.is_active:
        return Refusal.DEACTIVATED
    return Refusal.GROUPS_WITHHELD if queries.unreadable_queue_ids(claims) else Refusal.NO_ROLE


def _record_refusal(user: User | None, claims: Claims, refusal: Refusal, address: str) -> None:
    # Events are permanent, and at a public provider anyone can get this far.
    if user or cache.add(f"sso-refused-{claims.subject.encode().hex()[:200]}", True, _STRANGER_EVENT_SECONDS):
        record_event(
            EventType.USER_SSO_REFUSED,
            Actor.system(),
            user,
            user=user and user.username,
            user_id=user and user.pk,
            name=claims.label,
            subject=claims.subject,
            reason=refusal.value,
            address=address,
        )
