"""The right half of the desk: a case, in the order in which a person reads it."""

from typing import Any

from escalations.documents.redaction import redact, redact_text
from escalations.models import Escalation, Kind, Role, Severity
from escalations.queries import cases, presence
from escalations.triage.reasons import REASONS, explain_reason
from escalations.web.access import PageRequest
from escalations.web.desk.forms import SNOOZES, CommentForm
from escalations.web.desk.summary import facts_of, headline

_BACKGROUND = ("Goal", "Task", "Tried", "Salvaged")


def live_context(request: PageRequest, escalation: Escalation) -> dict[str, Any]:
    """For the parts that keep themselves up to date."""
    is_operator = request.member.has(Role.OPERATOR, escalation.queue_id)
    may_act = is_operator and escalation.is_open
    return {
        "escalation": escalation,
        "is_operator": is_operator,
        "may_act": may_act,
        "claim": cases.claim_on(escalation) if escalation.is_open else None,
        "incident_size": cases.incident_of(escalation).count() if escalation.is_open else 0,
        "is_snoozed": cases.is_snoozed(escalation),
        "colleagues": cases.operators_of(escalation.queue_id) if may_act else [],
        "snoozes": SNOOZES,
        "severities": Severity.labels[::-1],
        "moments": cases.history(escalation),
    }


def case_context(request: PageRequest, escalation: Escalation) -> dict[str, Any]:
    facts = facts_of(escalation)
    title = headline(escalation).title.removesuffix(".")
    brief, previous_failure = _set_apart_previous_failure(redact(escalation.brief.content))
    return live_context(request, escalation) | {
        "present": presence.on_a_case(escalation),
        "brief": brief,
        "previous_failure": previous_failure,
        "call": brief.get("call") if escalation.kind == Kind.APPROVAL else None,
        "why": explain_reason(escalation.reason),
        "advice": facts.get("What probably helps"),
        "stopped_by": _without_reason(facts.get("What stopped it", ""), escalation.reason),
        "facts": {
            label: facts[label] for label in _BACKGROUND if facts.get(label, "").removesuffix(".") not in ("", title)
        },
        "precedents": [(each, redact_text(each.latest.decision.message)) for each in cases.precedents(escalation)],
        "comment_form": CommentForm(),
    }


def _without_reason(trouble: str, reason: str) -> str:
    """The page has just named the reason, which triage's sentence may begin with."""
    label = REASONS.get(reason, reason)
    return trouble.removeprefix(f"{label}. ").removeprefix(f"{label}: ").removesuffix(".")


def _set_apart_previous_failure(brief: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """Triage writes it into each retry's brief, and the attempts already say the same."""
    context = brief.get("context")
    if not isinstance(context, dict) or not context.get("_previous_failure"):
        return brief, None
    rest = dict(context)
    failure = rest.pop("_previous_failure")
    return {
        key: rest if key == "context" else value for key, value in brief.items() if rest or key != "context"
    }, failure
