"""Tags and filters that format escalations, events, briefs and transcripts."""

from typing import Any

from django import template
from django.utils.safestring import SafeString, mark_safe

from escalations.cases.briefs import masked_diff
from escalations.cases.wording import closing_verb
from escalations.events.sentences import event_sentence
from escalations.models import Escalation, Kind
from escalations.models.decisions import decision_verb
from escalations.triage.reasons import REASONS

register = template.Library()
register.filter(closing_verb)
register.filter(decision_verb)
register.filter(event_sentence)

_BAR_STEP = 4
_PLOT_HEIGHT = 16


@register.filter
def reason_label(escalation: Escalation) -> str:
    if escalation.kind != Kind.FAILURE:
        return escalation.get_kind_display()
    return REASONS.get(escalation.reason, escalation.reason)


@register.filter
def bars(counts: list[int]) -> SafeString:
    """Return the SVG path of a small bar chart. A count of zero keeps a stub, which draws the axis."""
    peak = max(*counts, 1)
    heights = (max(3, round(count / peak * _PLOT_HEIGHT)) if count else 1 for count in counts)
    steps = (f"M{index * _BAR_STEP} {_PLOT_HEIGHT}v-{height}h3v{height}z" for index, height in enumerate(heights))
    return mark_safe("".join(steps))


@register.inclusion_tag("desk/decisions/_diff.html", takes_context=True)
def brief_diff(context: template.Context, old: dict[str, Any], new: dict[str, Any], limit: int = 40) -> dict[str, Any]:
    """Show the changes between two briefs. Inside a decision form, the wording follows that form."""
    return masked_diff(old, new, limit) | {"form": context.get("form")}
