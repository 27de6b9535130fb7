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
from escalations.approvals.queries import get_standing
from escalations.attachments import queries as attachments
from escalations.batches.queries import pending_batches, visible_batches
from escalations.cases.bookkeeping import is_same_brief, without_bookkeeping
from escalations.cases.queries import (
    chosen_at,
    current_claim,
    get_case_or_404,
    incident_members,
    last_attempt_before_closing,
    latest_transcript,
    snoozed_for,
    transcript_seen,
)
from escalations.desk.attempts.timeline import build_timeline
from escalations.desk.conversation import CASE_PAGE_SIZE, PAGE_SIZE, Conversation
from escalations.desk.forms.bar import build_forms, restore_draft
from escalations.desk.forms.case import SNOOZES, CommentForm
from escalations.desk.forms.decision import DecisionForm
from escalations.desk.forms.shortcuts import offer_shortcuts
from escalations.desk.queries import case as queries
from escalations.desk.queries import holds
from escalations.desk.queries.precedents import precedent_context
from escalations.desk.views.attempts import attempts_context
from escalations.desk.views.case_list import frame_context, query_number
from escalations.events.types import EventType
from escalations.incidents.queries import count_members
from escalations.lib.json import codec
from escalations.lib.redaction import redact
from escalations.models import Action, Escalation, FollowUp, Role, Severity, State, Transcript, Via
from escalations.models.advisor import Suggestion
from escalations.models.batches import BatchMember
from escalations.models.retention import Erasure
from escalations.oncall.queries.paged import who_was_paged
from escalations.outages.overview import holds_critical
from escalations.rules.queries import can_become_rule, rule_context
from escalations.triage.reasons import explain_reason
from escalations.viewer.gallery import Gallery

_BACKGROUND_FACTS = ("goal", "task", "tried", "salvaged")
_MAX_COLLEAGUES = 50


@require_safe
def case(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id)
    return _render(request, case_context(request.member, escalation), as_fragment=request.htmx.target == "case")


@require_safe
def case_live(request: PageRequest, public_id: str) -> HttpResponse:
    escalation = get_case_or_404(request, public_id)
    context = _live_context(request.member, escalation)
    seen = query_number(request, "attempts")
    context["new_attempts"] = 0 if seen is None else escalation.task.attempt_count - seen
    shown = query_number(request, "follow_up")
    context["is_outdated"] = shown is not None and escalation.follow_ups.filter(pk__gt=shown).exists()
    if standing := context["standing"]:
        context["is_proposal_outdated"] = request.GET.get("proposal", standing.token) != standing.token
        context["is_newly_approver"] = context["may_approve"] and request.GET.get("may_approve") == "0"
    return render(request, "desk/_case_live.html", context)


@require_safe
def as_decided(request: PageRequest, public_id: str) -> HttpResponse:
    """Show a closed case as it stood when it was decided."""
    escalation = get_case_or_404(request, public_id)
    if escalation.is_open:
        return redirect(escalation)
    is_decided = escalation.state == State.DECIDED
    last = escalation.decision.last_attempt_seen if is_decided else last_attempt_before_closing(escalation)
    follow_up = escalation.decision.follow_up if is_decided else queries.latest_follow_up(escalation)
    moment = chosen_at(escalation)
    context = {
        "escalation": escalation,
        "task": escalation.task,
        "follow_up": follow_up,
        "brief": redact((follow_up or escalation).brief.content),
        "timeline": build_timeline(escalation.task, last, expand=last, until=escalation.closed_at),
        "events": queries.latest_events(escalation),
        "severity": queries.severity_at(escalation, moment),
        "comments": queries.comments_until(escalation, moment),
        "later_comments": escalation.comments.filter(created_at__gt=moment).count(),
    }
    context["gallery"] = Gallery(attachments.for_case(escalation, attachments.seen_at(moment, last)))
    context |= _transcript_context(transcript_seen(escalation, moment, last), PAGE_SIZE)
    return render(request, "desk/as_decided.html", context | _closing_context(escalation))


def render_case(
    request: PageRequest, escalation: Escalation, started: DecisionForm | None = None, status: int = 200
) -> HttpResponse:
    """Render the whole case around a form, so that the form never answers something that the page doesn't show."""
    context = case_context(request.member, escalation, started) | {"is_refused": status == 409}
    return _render(request, context, as_fragment=bool(request.htmx), status=status)


def _render(request: PageRequest, context: dict[str, Any], *, as_fragment: bool, status: int = 200) -> HttpResponse:
    if as_fragment:
        return render(request, "desk/_case.html", context, status=status)
    # The page fetches the case list, and who is on call, afterwards: someone who was paged needn't wait for those.
    return render(request, "desk/desk.html", frame_context(request) | context | {"on_call_now": []}, status=status)


def case_context(member: Member, escalation: Escalation, started: DecisionForm | None = None) -> dict[str, Any]:
    follow_up = queries.latest_follow_up(escalation)
    context = _live_context(member, escalation)
    context |= _facts_context(escalation)
    context |= _incident_context(member, escalation, context["is_operator"], context.get("incident_size", 0))
    context |= attempts_context(escalation.task, escalation)
    context |= _brief_context(escalation, follow_up)
    context["gallery"] = Gallery(attachments.for_case(escalation))
    context |= _transcript_context(latest_transcript(escalation), CASE_PAGE_SIZE)
    if context["is_operator"]:
        hold = holds.own_draft(escalation, member.user)
        draft = restore_draft(escalation, hold) if hold else None
        context["forms"] = build_forms(escalation, follow_up, draft, started)
        if context["standing"] and not context["may_approve"]:
            context["forms"] = [form for form in context["forms"] if form.action == Action.ABORT or form is started]
        context["shortcuts"] = offer_shortcuts(escalation, context["timeline"])
        context["started_action"] = started.action if started else ""
    return context | {
        **precedent_context(escalation),
        "comment_form": CommentForm(),
    }


def _live_context(member: Member, escalation: Escalation) -> dict[str, Any]:
    """Build the parts that the page refreshes: the toolbar, the status, the suggestion and the history."""
    is_operator = member.has(Role.OPERATOR, escalation.queue_id)
    may_act = is_operator and escalation.is_open
    colleagues = list(get_operators(escalation.queue_id).only("username")[: _MAX_COLLEAGUES + 1]) if may_act else []
    standing = get_standing(escalation) if escalation.is_open else None
    context = {
        "escalation": escalation,
        "standing": standing,
        "may_approve": standing and standing.may_approve(member.user),
        "has_voted": standing and standing.has_voted(member.user),
        "is_admin": member.has(Role.ADMIN, escalation.queue_id),
        "is_operator": is_operator,
        "may_act": may_act,
        "snoozed_until": snoozed_for(escalation, member.user),
        "colleagues": colleagues[:_MAX_COLLEAGUES],
        "has_more_colleagues": len(colleagues) > _MAX_COLLEAGUES,
        "snoozes": SNOOZES,
        "severities": Severity.labels[::-1],
        "history": queries.history(escalation),
        "hold": holds.current_hold(escalation),
        "paged": who_was_paged(escalation, standing),
        "own_decision": holds.own_decision(escalation, member.user),
    }
    context |= _suggestion_context(escalation, may_act)
    if not escalation.is_open:
        return context | _closing_context(escalation)
    if escalation.outage_id:
        context["outage_is_critical"] = holds_critical(escalation.outage_id)
    return context | {"claim": current_claim(escalation), "incident_size": incident_members(escalation).open().count()}


def _closing_context(escalation: Escalation) -> dict[str, Any]:
    """Describe how an escalation closed."""
    closing: dict[str, Any] = {"standing": get_standing(escalation)}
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
        "unseen": last_attempt_before_closing(escalation) - decision.last_attempt_seen,
        "message": redact(decision.message),
        "result": redact(decision.result),
        "handoff": redact(decision.handoff),
    }
    return {"closing": closing, "decision": decision}


def _transcript_context(transcript: Transcript | None, size: int) -> dict[str, Any]:
    if transcript and (conversation := Conversation(transcript)).parts:
        return {"transcript": transcript, "conversation": conversation, "page": conversation.page(size)}
    return {}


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


def _incident_context(member: Member, escalation: Escalation, is_operator: bool, incident_size: int) -> dict[str, Any]:
    """Find the batches and rules that concern the case, and those that the member could make from it."""
    context = rule_context(member, escalation)
    if escalation.is_open:
        if escalation.batch_members.exists():
            context["batches"] = pending_batches(member, Escalation.objects.filter(pk=escalation.pk))[:1]
        if is_operator and incident_size > 1:
            context["incident"] = count_members(member, escalation.incident_id)
        return context
    if escalation.state == State.DECIDED and escalation.decision.via == Via.BATCH:
        decided = Q(members__escalation=escalation, members__state=BatchMember.State.DECIDED)
        context["batch"] = visible_batches(member).filter(decided).first()
    return context | {"can_become_rule": is_operator and can_become_rule(escalation)}


def _brief_context(escalation: Escalation, follow_up: FollowUp | None) -> dict[str, Any]:
    latest = (follow_up or escalation).brief
    brief = redact(queries.without_call(latest.content, escalation))
    previous_failure = None
    # Triage writes the previous failure into each retry's brief. The attempts say the same, so it is folded away.
    if isinstance(brief.get("context"), dict) and brief["context"].get("_previous_failure"):
        brief = brief | {"context": dict(brief["context"])}
        previous_failure = brief["context"].pop("_previous_failure")
        if not brief["context"]:
            del brief["context"]
    revisions = queries.latest_revisions(escalation, latest)
    context = {
        "brief": brief,
        "previous_failure": previous_failure,
        "revisions": list(pairwise(revisions))[::-1],
        "earlier_revisions": revisions[0].number - 1 if revisions else 0,
    }
    if follow_up:
        context["follow_up"] = follow_up
        context["later_questions"] = list(map(queries.whole_question, queries.later_questions(escalation)))
        context["has_earlier_questions"] = queries.has_earlier_questions(escalation)
        if not is_same_brief(escalation.brief.content, latest.content):
            context["first_brief"] = redact(escalation.brief.content)
            briefs = [without_bookkeeping(each.content) for each in (escalation.brief, latest)]
            context["compared_briefs"] = briefs if len(codec.dumps(briefs)) <= queries.MAX_JSON_LENGTH else None
    return context
