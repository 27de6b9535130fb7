from typing import Any

from django import template

from escalations.desk.attempts.timeline import build_timeline
from escalations.desk.queries.tasks import attempt_totals
from escalations.models import Escalation, Task

register = template.Library()


@register.inclusion_tag("desk/attempts/_section.html")
def attempts_timeline(task: Task, escalation: Escalation | None = None) -> dict[str, Any]:
    """For a closed case it ends one attempt after the closing, which shows whether the decision worked."""
    totals = attempt_totals(task, escalation)
    timeline = build_timeline(task, totals["last"] + 1, opened=totals["last"])
    return {"task": task, "totals": totals, "timeline": timeline}
