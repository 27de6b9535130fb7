"""Invitation links, and the first admin's setup link. Only their digests are stored."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.urls import reverse

from escalations import clock
from escalations.accounts.access import Member
from escalations.accounts.actions import members, users
from escalations.accounts.queries import has_admin, invitation_error
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Queue, Role, Token, User
from escalations.models.queues import Invitation

LIFETIME = timedelta(days=7)


@transaction.atomic
def make_setup_link() -> str | None:
    """Return the path of a new one-time setup link, or None if an admin exists."""
    if has_admin():
        return None
    return reverse("setup", args=[_create(Queue.objects.earliest("pk"), Role.ADMIN, "", None)])


@transaction.atomic
def invite(queue: Queue, role: str, label: str, admin: User) -> str:
    """Create an invitation, and return its link's path."""
    Queue.objects.lock(queue.pk)
    Member(admin).require(Role.ADMIN, queue.pk)  # They may have been demoted before we got the lock.
    return reverse("invitation", args=[_create(queue, role, label, admin)])


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Add the user, who may be unsaved, to the queue. This never lowers a role."""
    queue = invitation.queue
    role = Role(invitation.role)
    Queue.objects.lock(queue.pk)
    invitation.refresh_from_db(fields=["accepted_at", "revoked_at"])
    if reason := invitation_error(invitation):
        raise Invalid.at("", reason)
    if user.pk is None:
        users.create_user(user, queue, role)
    elif Member(user).has(role, queue.pk):
        raise Invalid.at("", f"You already have this role in {queue}, or a higher one. The link is still unused.")
    else:
        members.set_role(queue, user, role, Actor.user(user))
    Invitation.objects.filter(pk=invitation.pk).update(accepted_at=clock.now())
    record_event(EventType.INVITATION_ACCEPTED, Actor.user(user), queue, invitation=invitation.pk, role=role.value)


def _create(queue: Queue, role: str, label: str, admin: User | None) -> str:
    secret = secrets.token_urlsafe(32)
    invitation = Invitation.objects.create(
        queue=queue,
        role=role,
        label=label,
        digest=Token.hash_secret(secret),
        created_by=admin,
        expires_at=clock.now() + LIFETIME,
    )
    actor = Actor.user(admin) if admin else Actor.system()
    record_event(EventType.INVITATION_CREATED, actor, queue, invitation=invitation.pk, role=role)
    return secret
