"""The case page: the right half of the desk."""

from itertools import pairwise
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from escalations.accounts.access import Member
from escalations.accounts.middleware import PageRequest
from escalations.accounts.queries import operators_of
from escalations.batches.queries import pending_batches, visible_batches
from escalations.cases.queries import current_claim, get_case_or_404, incident_members, is_snoozed
from escalations.desk.conversation import ON_CASE_PAGE, Conversation
from escalations.desk.forms.case import SNOOZES, CommentForm
from escalations.desk.forms.decision_bar import bar_context
from escalations.desk.queries import case as queries
from escalations.desk.views.as_decided import closing_context
from escalations.desk.views.attempts import attempts_context
from escalations.desk.views.case_list import frame_context, query_number
from escalations.incidents.queries import count_members
from escalations.lib.redaction import redact, redact_text
from escalations.models import Action, Escalation, Kind, Role, Severity, State, Via
from escalations.models.advisor import Suggestion
from escalations.models.incidents import BatchMember
from escalations.oncall.queries.messages import who_was_paged
from escalations.rules.queries import can_become_rule, rules_for_case
from escalations.triage.reasons import explain_reason

_BACKGROUND_FACTS = ("goal", "task", "tried", "salvaged")


@require_safe
def case(request: PageRequest, public_id: str) -> HttpResponse:
    context = case_context(request.member, get_case_or_404(request, public_id))
    if request.htmx.target == "case":
        return render(request, "desk/_case.html", context)
    # The page fetches the case list afterwards, so that someone who was paged to this case needn't wait for it.
    return render(request, "desk/desk.html", frame_context(request) | context)


@require_safe
def case_live(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id)
    context = _live_context(request.member, escalation)
    seen = query_number(request, "attempts")
    context["new_attempts"] = 0 if seen is None else escalation.task.attempt_count - seen
    return render(request, "desk/_case_live.html", context)


def case_context(member: Member, escalation: Escalation) -> dict[str, Any]:
    """Build the context of the whole case page."""
    context = _live_context(member, escalation)
    context |= _facts_context(escalation)
    context |= _suggestion_context(escalation, context["may_act"])
    context |= _incident_context(member, escalation, context["is_operator"])
    context |= attempts_context(escalation.task, escalation)
    context |= _brief_context(escalation)
    if transcript := queries.transcript_of(escalation):
        conversation = Conversation(transcript.content)
        if conversation.parts:
            context |= {"transcript": transcript, "conversation": conversation, "page": conversation.page(ON_CASE_PAGE)}
    if context["is_operator"]:
        context |= bar_context(escalation)
    return context | {
        "precedents": [
            (precedent, redact_text(precedent.latest.decision.message)) for precedent in queries.precedents(escalation)
        ],
        "paged": who_was_paged(escalation),
        "comment_form": CommentForm(),
    }


def _live_context(member: Member, escalation: Escalation) -> dict[str, Any]:
    """Build the parts that the page refreshes: the toolbar, the status and the history."""
    is_operator = member.has(Role.OPERATOR, escalation.queue_id)
    may_act = is_operator and escalation.is_open
    context = {
        "escalation": escalation,
        "is_operator": is_operator,
        "may_act": may_act,
        "is_snoozed": is_snoozed(escalation),
        "colleagues": operators_of(escalation.queue_id) if may_act else [],
        "snoozes": SNOOZES,
        "severities": Severity.labels[::-1],
        "moments": queries.history(escalation),
    }
    if not escalation.is_open:
        return context | closing_context(escalation)
    return context | {"claim": current_claim(escalation), "incident_size": incident_members(escalation).count()}


def _facts_context(escalation: Escalation) -> dict[str, Any]:
    facts = escalation.facts or {}
    title = escalation.title.removesuffix(".")
    return {
        "why": explain_reason(escalation.reason),
        "advice": facts.get("advice"),
        "stopped_by": facts.get("stopped_by"),
        "facts": {
            name.capitalize(): facts[name]
            for name in _BACKGROUND_FACTS
            if facts.get(name, "").removesuffix(".") not in ("", title)
        },
    }


def _suggestion_context(escalation: Escalation, may_act: bool) -> dict[str, Any]:
    """Find the advisor's suggestion and, if the member may resubmit, the query string that fills the amend form."""
    suggestion = Suggestion.objects.filter(escalation=escalation).first()
    query = {}
    if suggestion and suggestion.change and may_act and Action.RESUBMIT in escalation.allowed_actions:
        query = {"action": "resubmit", "message": suggestion.change}
        if escalation.editable:
            query["constraint"] = suggestion.change
    return {"advisor_suggestion": suggestion, "amend_query": urlencode(query)}


def _incident_context(member: Member, escalation: Escalation, is_operator: bool) -> dict[str, Any]:
    """Find the batches and rules that concern the case, and those that the member could make from it."""
    context = rules_for_case(member, escalation)
    if escalation.is_open:
        context["batches"] = pending_batches(member, Escalation.objects.filter(pk=escalation.pk))[:1]
        if is_operator and not escalation.waiting_on_id:
            context["incident"] = count_members(member, escalation.incident_id)
        return context
    if escalation.state == State.DECIDED and escalation.decision.via == Via.BATCH:
        batches = visible_batches(member)
        context["batch"] = batches.filter(
            members__escalation=escalation, members__state=BatchMember.State.DECIDED
        ).first()
    return context | {"can_become_rule": is_operator and can_become_rule(escalation)}


def _brief_context(escalation: Escalation) -> dict[str, Any]:
    brief = redact(escalation.brief.content)
    previous_failure = None
    # Triage writes the previous failure into each retry's brief. The attempts say the same, so it is folded away.
    if isinstance(brief.get("context"), dict) and brief["context"].get("_previous_failure"):
        brief = brief | {"context": dict(brief["context"])}
        previous_failure = brief["context"].pop("_previous_failure")
        if not brief["context"]:
            del brief["context"]
    return {
        "brief": brief,
        "previous_failure": previous_failure,
        "call": brief.get("call") if escalation.kind == Kind.APPROVAL else None,
        "revisions": list(pairwise(queries.latest_revisions(escalation)))[::-1],
    }
