"""Words and small drawings for the queue and the case."""

from django import template
from django.utils.safestring import SafeString, mark_safe

from escalations.models import Escalation, Kind
from escalations.models.decisions import decided_as
from escalations.triage.reasons import REASONS

register = template.Library()
register.filter(decided_as)
_BAR_STEP, _PLOT_HEIGHT = 4, 16


@register.filter
def reason_label(escalation: Escalation) -> str:
    if escalation.kind != Kind.FAILURE:
        return escalation.get_kind_display()
    return REASONS.get(escalation.reason, escalation.reason)


@register.filter
def bars(counts: list[int]) -> SafeString:
    """The path of a small bar plot. An empty span keeps a stub, which draws the axis."""
    most = max(*counts, 1)
    heights = (max(3, round(count / most * _PLOT_HEIGHT)) if count else 1 for count in counts)
    steps = (f"M{index * _BAR_STEP} {_PLOT_HEIGHT}v-{height}h3v{height}z" for index, height in enumerate(heights))
    return mark_safe("".join(steps))
