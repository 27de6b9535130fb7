"""Group mappings, and the roles that they give. A member has the higher of their mapped role and their manual one."""

from collections.abc import Set

from django.db import transaction

from escalations.accounts.actions import members
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Membership, Queue, Role, User
from escalations.models.sso import GroupMapping, MappedRole
from escalations.sso.queries import highest_role, linked_users, manual_memberships

PROVIDER = Actor("system", None, "single sign-on")


@transaction.atomic
def map_group(queue: Queue, claim: str, group: str, role: str, actor: Actor) -> None:
    """Add a mapping, or change its role."""
    Queue.objects.lock(queue.pk)
    before = queue.group_mappings.filter(claim=claim, group=group).first()
    if before and before.role == role:
        return
    if before:
        _require_another_way_to_admin(before)
    GroupMapping.objects.update_or_create(queue=queue, claim=claim, group=group, defaults={"role": role})
    record_event(EventType.QUEUE_GROUP_MAPPED, actor, queue, claim=claim, group=group, role=role)


@transaction.atomic
def unmap_group(mapping: GroupMapping, actor: Actor) -> None:
    queue = Queue.objects.lock(mapping.queue_id)
    if current := queue.group_mappings.filter(pk=mapping.pk).first():
        _require_another_way_to_admin(current)
        current.delete()
        record_event(
            EventType.QUEUE_GROUP_UNMAPPED, actor, queue, claim=current.claim, group=current.group, role=current.role
        )


@transaction.atomic
def follow_groups(queue: Queue, user: User, actor: Actor) -> None:
    """Drop the member's manual role, so that from their next login only their groups count."""
    Queue.objects.lock(queue.pk)
    membership = queue.memberships.filter(user=user).first()
    if membership is None:
        raise Invalid.at("", f"{user} is no longer a member of {queue}.")
    if not linked_users().contains(user):
        raise Invalid.at("", f"{user} doesn't use single sign-on.")
    if not queue.group_mappings.exists():
        raise Invalid.at("", f"No group has a role in {queue}, so {user} would lose theirs. Map a group first.")
    has_other_admin = manual_memberships(queue).filter(role=Role.ADMIN).exclude(user=user).exists()
    if not has_other_admin and not queue.group_mappings.filter(role=Role.ADMIN).exists():
        raise Invalid.at("", f"{queue} would be left with no admin. Map a group to admin first.")
    MappedRole.objects.update_or_create(membership=membership, defaults={"manual_role": ""})
    record_event(EventType.MEMBER_UNPINNED, actor, queue, user=user.username, user_id=user.pk, role=membership.role)


@transaction.atomic
def apply_roles(
    user: User, mapped_roles: dict[int, str], actor: Actor = PROVIDER, skip: Set[int] = frozenset()
) -> None:
    """Raise and lower the user's roles to match their groups, even if that leaves a queue with no admin."""
    held = MappedRole.objects.filter(membership__user=user).values_list("membership__queue_id", flat=True)
    for queue_id in sorted({*mapped_roles, *held} - skip):
        _apply_role(Queue.objects.lock(queue_id), user, mapped_roles.get(queue_id, ""), actor)


def _apply_role(queue: Queue, user: User, mapped_role: str, actor: Actor) -> None:
    membership = Membership.objects.filter(queue=queue, user=user)
    marker = MappedRole.objects.filter(membership__in=membership).first()
    manual_role = marker.manual_role if marker else membership.values_list("role", flat=True).first() or ""
    role = highest_role(manual_role, mapped_role)
    if not role:
        members.remove_member(queue, user, actor, keep_an_admin=False)
        return
    members.change_role(queue, user, role, actor, keep_an_admin=False)
    if role != manual_role:
        MappedRole.objects.get_or_create(membership=membership.get(), defaults={"manual_role": manual_role})
    elif marker:
        marker.delete()


def _require_another_way_to_admin(mapping: GroupMapping) -> None:
    queue = mapping.queue
    others = queue.group_mappings.filter(role=Role.ADMIN).exclude(pk=mapping.pk)
    if mapping.role == Role.ADMIN and not (others or manual_memberships(queue).filter(role=Role.ADMIN)):
        raise Invalid.at(
            "",
            f"Every admin of {queue} has that role from this group. "
            "First map another group to admin, or make someone an admin under Members.",
        )
