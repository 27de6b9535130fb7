"""Puts the three forms together."""

from typing import Any

from django.http import QueryDict

from escalations.cases.briefs import LOCKED_KEYS
from escalations.desk.forms.amend import AmendForm
from escalations.desk.forms.decision import AbortForm, DecisionForm, Start
from escalations.desk.forms.resolve import ResolveForm
from escalations.lib.json.patch import merge_patch, patch_between
from escalations.lib.redaction import redact
from escalations.models import Escalation

FORMS: dict[str, type[DecisionForm]] = {form.action: form for form in (ResolveForm, AmendForm, AbortForm)}


def bar_context(escalation: Escalation, started: DecisionForm | None = None) -> dict[str, Any]:
    """Of a closed escalation it shows only the form that came too late, so that its draft isn't lost."""
    forms = [started] if started else []
    if escalation.is_open:
        order = ("resubmit", "resolve", "abort") if escalation.kind == "approval" else FORMS
        forms = [started if started and started.action == action else FORMS[action](escalation) for action in order]
    return {"escalation": escalation, "forms": forms}


def start_from_decision(escalation: Escalation, earlier: Escalation) -> Start:
    """The earlier amendment is made to this task's own brief."""
    decision, brief = earlier.decision, None
    if decision.brief:
        patch = patch_between(redact(earlier.brief.content), redact(decision.brief.content))
        patch = {key: value for key, value in patch.items() if key not in (*LOCKED_KEYS, "retry_count")}
        brief = merge_patch(redact(escalation.brief.content), patch)
    return Start(decision.action, redact(decision.message), redact(decision.result), brief)


def start_from_suggestion(escalation: Escalation, query: QueryDict) -> Start:
    brief = None
    if constraint := " ".join(query.get("constraint", "").split()):
        brief = redact(escalation.brief.content)
        before = brief.get("constraints") or []
        brief = brief | {"constraints": [*(before if isinstance(before, list) else [before]), constraint]}
    return Start(query.get("action", ""), query.get("message", ""), brief=brief)
