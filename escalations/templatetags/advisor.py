"""What the advisor's box on a case needs: `{% load advisor %}`."""

from urllib.parse import urlencode

from django import template

from escalations.accounts.access import Member
from escalations.models import Action, Escalation, Role
from escalations.models.advisor import Suggestion

register = template.Library()


@register.simple_tag
def suggestion_for(escalation: Escalation) -> Suggestion | None:
    return Suggestion.objects.filter(escalation=escalation).first()


@register.simple_tag
def amendment_query(suggestion: Suggestion, escalation: Escalation, member: Member) -> str:
    """The query that fills the amend form with the model's change; empty if the member can't resubmit."""
    may_decide = escalation.is_open and member.has(Role.OPERATOR, escalation.queue_id)
    if not (suggestion.change and may_decide and Action.RESUBMIT in escalation.allowed_actions):
        return ""
    constraint = {"constraint": suggestion.change} if escalation.editable else {}
    return urlencode({"action": "resubmit", "message": suggestion.change, **constraint})
