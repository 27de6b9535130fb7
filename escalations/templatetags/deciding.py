"""The decision bar, the brief and its diffs."""

from itertools import islice, pairwise
from typing import Any

from django import template

from escalations.accounts.access import Member
from escalations.desk.forms.decision_bar import bar_context
from escalations.desk.queries import case
from escalations.lib.json import diff
from escalations.lib.redaction import redact
from escalations.models import Escalation, Role

register = template.Library()


@register.inclusion_tag("desk/decisions/_forms.html")
def decision_bar(escalation: Escalation, member: Member) -> dict[str, Any]:
    return bar_context(escalation) if member.has(Role.OPERATOR, escalation.queue_id) else {}


@register.inclusion_tag("desk/decisions/_diff.html")
def brief_diff(old: dict[str, Any], new: dict[str, Any], most: int = 40) -> dict[str, Any]:
    shown = list(islice(diff.changes(redact(old), redact(new)), most + 1))
    in_truth = list(islice(diff.changes(old, new), most + 1))
    return {"changes": shown[:most], "has_more": len(shown) > most, "hides_a_change": len(in_truth) > len(shown)}


@register.simple_tag
def brief_revisions(escalation: Escalation) -> list[Any]:
    """Pairs of a revision and the next, newest first."""
    return list(pairwise(case.latest_revisions(escalation)))[::-1]
