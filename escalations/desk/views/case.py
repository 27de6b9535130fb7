"""The case page: the right half of the desk."""

from itertools import pairwise
from typing import Any
from urllib.parse import urlencode

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from escalations.accounts.access import Member
from escalations.accounts.middleware import PageRequest
from escalations.accounts.queries import get_operators
from escalations.batches.queries import pending_batches, visible_batches
from escalations.cases.queries import current_claim, get_case_or_404, incident_members, is_snoozed
from escalations.desk.attempts.timeline import build_timeline
from escalations.desk.conversation import CASE_PAGE_SIZE, Conversation
from escalations.desk.forms.case import SNOOZES, CommentForm
from escalations.desk.queries import case as queries
from escalations.desk.views.attempts import attempts_context
from escalations.desk.views.case_list import frame_context, query_number
from escalations.desk.views.decisions import bar_context
from escalations.events.types import EventType
from escalations.incidents.queries import count_members
from escalations.lib.redaction import redact
from escalations.models import Action, Escalation, Role, Severity, State, Via
from escalations.models.advisor import Suggestion
from escalations.models.batches import BatchMember
from escalations.models.retention import Erasure
from escalations.oncall.queries.messages import who_was_paged
from escalations.rules.queries import can_become_rule, rule_context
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


@require_safe
def as_decided(request: PageRequest, public_id: str) -> HttpResponse:
    """Show a closed case as it stood when it was decided."""
    escalation = get_case_or_404(request, public_id)
    if escalation.is_open:
        return redirect(escalation)
    is_decided = escalation.state == State.DECIDED
    last = escalation.decision.last_attempt_seen if is_decided else queries.last_attempt_before_closing(escalation)
    context = {
        "escalation": escalation,
        "task": escalation.task,
        "brief": redact(escalation.brief.content),
        "timeline": build_timeline(escalation.task, last, expand=last),
        "events": queries.latest_events(escalation),
    }
    return render(request, "desk/as_decided.html", context | _closing_context(escalation))


def case_context(member: Member, escalation: Escalation) -> dict[str, Any]:
    context = _live_context(member, escalation)
    context |= _facts_context(escalation)
    context |= _suggestion_context(escalation, context["may_act"])
    context |= _incident_context(member, escalation, context["is_operator"])
    context |= attempts_context(escalation.task, escalation)
    context |= _brief_context(escalation)
    if transcript := queries.latest_transcript(escalation):
        conversation = Conversation(transcript.content)
        if conversation.parts:
            context.update(transcript=transcript, conversation=conversation, page=conversation.page(CASE_PAGE_SIZE))
    if context["is_operator"]:
        context |= bar_context(escalation)
    return context | {
        "precedents": queries.precedents(escalation),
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
        "colleagues": get_operators(escalation.queue_id) if may_act else [],
        "snoozes": SNOOZES,
        "severities": Severity.labels[::-1],
        "history": queries.history(escalation),
    }
    if not escalation.is_open:
        return context | _closing_context(escalation)
    return context | {"claim": current_claim(escalation), "incident_size": incident_members(escalation).count()}


def _closing_context(escalation: Escalation) -> dict[str, Any]:
    """Describe how an escalation closed."""
    closing: dict[str, Any] = {}
    if erasure := Erasure.objects.filter(task=escalation.task_id).select_related("event").first():
        if erasure.event and erasure.event.at >= escalation.created_at:
            closing["erased"] = erasure.event
        elif erasure.trimmed_before and erasure.trimmed_before > escalation.created_at:
            closing["trimmed_before"] = erasure.trimmed_before
    if escalation.state != State.DECIDED:
        closing["withdrawal"] = escalation.events.filter(type__startswith=EventType.WITHDRAWN).first()
        return {"closing": closing}
    decision = escalation.decision
    closing |= {
        "decider": queries.current_decider(escalation),
        "took": decision.decided_at - escalation.created_at,
        "unseen": queries.last_attempt_before_closing(escalation) - decision.last_attempt_seen,
        "message": redact(decision.message),
        "result": redact(decision.result),
        "handoff": redact(decision.handoff),
    }
    return {"closing": closing, "decision": decision}


def _facts_context(escalation: Escalation) -> dict[str, Any]:
    facts = escalation.facts or {}
    title = escalation.title.removesuffix(".")
    return {
        "why": explain_reason(escalation.reason),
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
    context = rule_context(member, escalation)
    if escalation.is_open:
        context["batches"] = pending_batches(member, Escalation.objects.filter(pk=escalation.pk))[:1]
        if is_operator and not escalation.waiting_on_id:
            context["incident"] = count_members(member, escalation.incident_id)
        return context
    if escalation.state == State.DECIDED and escalation.decision.via == Via.BATCH:
        decided = Q(members__escalation=escalation, members__state=BatchMember.State.DECIDED)
        context["batch"] = visible_batches(member).filter(decided).first()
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
        "revisions": list(pairwise(queries.latest_revisions(escalation)))[::-1],
    }
