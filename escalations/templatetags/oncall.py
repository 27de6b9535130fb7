"""What on-call shows on other parts' pages."""

from typing import Any

from django import template

from escalations.accounts.access import Member
from escalations.models import Escalation
from escalations.oncall.queries import messages, schedules

register = template.Library()


@register.simple_tag
def on_call_now(member: Member | None) -> list[schedules.OnCall]:
    return schedules.on_call_now(member) if member else []


@register.simple_tag
def on_call_trouble(member: Member | None) -> dict[str, Any]:
    if not member:
        return {}
    failing = messages.failing_channels(member)
    return {"channels": failing, "worker": member.is_admin and messages.quiet_worker()}


@register.simple_tag
def who_was_paged(escalation: Escalation) -> messages.Paged:
    return messages.who_was_paged(escalation)
