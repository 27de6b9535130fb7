"""Held decisions, as their authors and their colleagues see them."""

from django.db.models import Q

from escalations.accounts.access import Member
from escalations.models import Decision, Escalation, Hold, Role, State, User, Via

_MAX_NOTICES = 3


def current_hold(escalation: Escalation) -> Hold | None:
    if not escalation.held_until:
        return None
    return escalation.holds.filter(state=Hold.State.HELD).select_related("author").first()


def own_decision(escalation: Escalation, user: User) -> Decision | None:
    """The decision that the user made on the case's page, whether it is held or final."""
    if escalation.state == State.DECIDED:
        decision = escalation.decision
        return decision if decision.via == Via.PAGE and decision.decided_by_id == user.pk else None
    hold = current_hold(escalation)
    return hold.to_decision() if hold and hold.author == user else None


def own_draft(escalation: Escalation, user: User) -> Hold | None:
    """The user's decision that was undone or cancelled. A shortcut has no fields, so it leaves no draft."""
    hold = escalation.holds.filter(~Q(state=Hold.State.HELD), author=user).first()
    return hold if hold and "shortcut" not in hold.form_data else None


def notices(member: Member) -> list[Hold]:
    """The member's cancelled decisions, and then the latest one that can still be undone."""
    if not member.user.holds.exclude(state=Hold.State.DRAFT).exists():
        return []  # Every page asks, and this is a fifth of the work.
    holds = member.user.holds.filter(escalation__queue__in=member.queue_ids_with_role(Role.OPERATOR))
    holds = holds.select_related("escalation").defer("content", "form_data").order_by("-pk")
    return [*holds.filter(state=Hold.State.CANCELLED)[:_MAX_NOTICES], *holds.filter(state=Hold.State.HELD)[:1]]
