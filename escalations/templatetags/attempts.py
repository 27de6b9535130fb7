from typing import Any

from django import template

from escalations.models import Escalation, Task
from escalations.queries.timeline import attempt_totals
from escalations.web.attempts.timeline import build_timeline

register = template.Library()


@register.inclusion_tag("attempts/_section.html")
def attempts_timeline(task: Task, escalation: Escalation | None = None) -> dict[str, Any]:
    """For a closed case it ends one attempt after the closing, which shows whether the decision worked."""
    totals = attempt_totals(task, escalation)
    timeline = build_timeline(task, totals["last"] + 1, opened=totals["last"])
    return {"task": task, "totals": totals, "timeline": timeline}
