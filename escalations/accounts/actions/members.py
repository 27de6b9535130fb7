"""Queues, their members and roles."""

import secrets

from django.db import IntegrityError, transaction

from escalations import clock
from escalations.accounts.names import clean_queue_name
from escalations.accounts.queries import pending_invitations
from escalations.cases.actions import claims
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Membership, Queue, Role, User
from escalations.models.queues import Invitation
from escalations.models.sso import MappedRole
from escalations.oncall.actions import cancellation, schedules


@transaction.atomic
def set_role(queue: Queue, user: User, role: str, actor: Actor, *, may_add: bool = True) -> None:
    """Give a role by hand, which makes it the lowest that single sign-on can leave the user with."""
    Queue.objects.lock(queue.pk)
    if not may_add and not queue.memberships.filter(user=user).exists():
        raise Invalid.at("", f"{user} is no longer a member of {queue}.")
    change_role(queue, user, role, actor)
    was_mapped, _ = MappedRole.objects.filter(membership__queue=queue, membership__user=user).delete()
    if was_mapped:
        record_event(EventType.MEMBER_PINNED, actor, queue, user=user.username, user_id=user.pk, role=role)


@transaction.atomic
def change_role(queue: Queue, user: User, role: str, actor: Actor, *, keep_an_admin: bool = True) -> None:
    """Add the member or change their role, wherever that role comes from."""
    Queue.objects.lock(queue.pk)
    membership = Membership.objects.filter(queue=queue, user=user).first()
    if membership is None:
        if not User.objects.filter(pk=user.pk, is_active=True).exists():
            raise Invalid.at("", f"{user} is deactivated. `agency user activate {user}` undoes that.")
        schedules.record_past_of(user, queue)
        Membership.objects.create(queue=queue, user=user, role=role, feed_key=secrets.token_hex(8))
        record_event(EventType.MEMBER_ADDED, actor, queue, user=user.username, user_id=user.pk, role=role)
    elif membership.role != role:
        schedules.record_past_of(user, queue)
        _step_down(membership, role, actor, keep_an_admin)
        change = {"from": membership.role, "to": role}
        Membership.objects.filter(pk=membership.pk).update(role=role)
        record_event(EventType.MEMBER_ROLE_CHANGED, actor, queue, user=user.username, user_id=user.pk, **change)


@transaction.atomic
def remove_member(queue: Queue, user: User, actor: Actor, *, keep_an_admin: bool = True) -> None:
    Queue.objects.lock(queue.pk)
    if membership := Membership.objects.filter(queue=queue, user=user).first():
        schedules.record_past_of(user, queue)
        membership.delete()
        _step_down(membership, None, actor, keep_an_admin)
        cancellation.cancel_for_user(user, queue)
        record_event(EventType.MEMBER_REMOVED, actor, queue, user=user.username, user_id=user.pk, role=membership.role)


@transaction.atomic
def revoke_invitation(invitation: Invitation, actor: Actor) -> bool:
    """Return False if the invitation is no longer pending."""
    Queue.objects.lock(invitation.queue_id)
    revoked = pending_invitations(invitation.queue).filter(pk=invitation.pk).update(revoked_at=clock.now())
    if revoked:
        record_event(
            EventType.INVITATION_REVOKED, actor, invitation.queue, invitation=invitation.pk, role=invitation.role
        )
    return bool(revoked)


def require_another_admin(queue: Queue, user: User) -> None:
    if not queue.memberships.filter(role=Role.ADMIN).exclude(user=user).exists():
        raise Invalid.at("", f"{user} is the last admin of {queue}. Make someone else an admin first.")


def _step_down(membership: Membership, role: str | None, actor: Actor, keep_an_admin: bool) -> None:
    """Take away what the new role (None on removal) doesn't allow."""
    queue = membership.queue
    user = membership.user
    if membership.role == Role.ADMIN:
        if keep_an_admin:
            require_another_admin(queue, user)
        else:  # Old setup links would work again if this is the last admin anywhere.
            Invitation.objects.filter(created_by=None, accepted_at=None, revoked_at=None).update(revoked_at=clock.now())
        # Otherwise they could rejoin through their own link.
        for invitation in pending_invitations(queue).filter(created_by=user):
            revoke_invitation(invitation, actor)
    if role in (None, Role.AUDITOR):
        claims.release_all(user, queue, actor)
        schedules.end_overrides_of(user, queue, actor)


@transaction.atomic
def create_queue(name: str, actor: Actor, admin: User | None = None) -> Queue:
    name = clean_queue_name(name)
    taken = Invalid.at("/name", f"There is already a queue named “{name}”.")
    if Queue.objects.filter(name__iexact=name).exists():
        raise taken
    try:
        queue = Queue.objects.create(name=name)
    except IntegrityError:
        raise taken from None
    record_event(EventType.QUEUE_CREATED, actor, queue, name=name)
    if admin:
        set_role(queue, admin, Role.ADMIN, actor)
    return queue
