"""An operator's actions that the desk and the API share. Each returns warnings for the operator."""

from datetime import timedelta

from escalations import clock
from escalations.accounts.queries import find_user, get_operators
from escalations.cases.actions import claims, comments
from escalations.lib.exceptions import Invalid
from escalations.lib.text import clip, printable
from escalations.models import Escalation, User
from escalations.oncall.queries.schedules import reachable_user_ids


def claim(escalation: Escalation, user: User, shown_holder: str | None = None) -> list[str]:
    colleague = claims.claim(escalation, user, shown_holder)
    return [f"You took over the claim from {colleague.username}."] if colleague else []


def assign(escalation: Escalation, name: str, user: User) -> list[str]:
    """Assign the incident to the operator with this name, or to nobody if it is empty."""
    colleague = None
    if name := name.strip():
        colleague = find_user(name) or find_user(name.removeprefix("@"))
        if not colleague or not get_operators(escalation.queue_id).contains(colleague):
            detail = "Only an operator or an admin of this queue can be assigned."
            raise Invalid.at("/user", f"{detail} None is named {printable(clip(name, 100))}.")
    claims.assign(escalation, colleague, user)
    return _not_notified([colleague] if colleague else [], user)


def snooze(escalation: Escalation, minutes: float, user: User) -> list[str]:
    until = clock.now() + timedelta(minutes=minutes)
    claims.snooze(escalation, until, user)
    if escalation.deadline_at and escalation.deadline_at < until:
        return ["It is snoozed, but its deadline is earlier and still applies."]
    return []


def comment(escalation: Escalation, text: str, user: User) -> list[str]:
    mentions = comments.add_comment(escalation, text, user)
    warnings = _not_notified(mentions.members, user)
    if names := ", ".join(f"@{name}" for name in mentions.unknown_names):
        warnings.append(f"The comment is saved. Nobody in this queue is named {clip(names, 200)}.")
    return warnings


def _not_notified(colleagues: list[User], user: User) -> list[str]:
    reachable = reachable_user_ids(colleagues)
    return [
        f"{colleague.username} has no working contact channel, and wasn’t notified."
        for colleague in colleagues
        if colleague != user and colleague.pk not in reachable
    ]
