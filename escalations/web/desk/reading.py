"""The right half of the desk: a case, in the order in which a person reads it."""

from typing import Any

from escalations.documents.redaction import redact, redact_text
from escalations.models import Escalation, Kind, Role, Severity
from escalations.queries import cases
from escalations.templatetags.desk import headline
from escalations.triage.reasons import explain_reason
from escalations.web.access import PageRequest
from escalations.web.desk.forms import SNOOZES, CommentForm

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
    # The server's explanation is a "Label: sentence" to a line.
    facts = dict(line.partition(": ")[::2] for line in escalation.explanation.splitlines() if line)
    title = headline(escalation).title.removesuffix(".")
    is_approval = escalation.kind == Kind.APPROVAL
    return live_context(request, escalation) | {
        "call": redact(escalation.brief.content).get("call") if is_approval else None,
        "why": explain_reason(escalation.reason),
        "advice": facts.get("What probably helps"),
        "stopped_by": facts.get("What stopped it", "").removesuffix("."),
        "facts": {
            label: facts[label] for label in _BACKGROUND if facts.get(label, "").removesuffix(".") not in ("", title)
        },
        "precedents": [(each, redact_text(each.latest.decision.message)) for each in cases.precedents(escalation)],
        "comment_form": CommentForm(),
    }
