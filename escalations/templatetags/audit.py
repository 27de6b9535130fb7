"""Events and closed cases in words: `{% load audit %}`."""

from typing import Any

from django import template

from escalations.desk.views import as_decided
from escalations.events.sentences import event_sentence
from escalations.models import Escalation

register = template.Library()
register.filter(event_sentence)


@register.inclusion_tag("desk/_closing.html")
def closing(escalation: Escalation, in_full: bool = False) -> dict[str, Any]:
    return as_decided.closing_of(escalation) | {"in_full": in_full}


@register.filter
def closing_verb(escalation: Escalation) -> str:
    """Such as Approved, Aborted or Withdrawn."""
    return as_decided.verb_of(escalation)
