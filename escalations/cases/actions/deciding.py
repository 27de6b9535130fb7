from dataclasses import replace

from django.db import transaction

from escalations.approvals.actions import votes
from escalations.cases import confidence
from escalations.cases.actions.closing import NotOpen, lock, lock_to_decide, record_decision, record_withdrawal
from escalations.cases.bookkeeping import is_same_brief
from escalations.cases.briefs import amend
from escalations.cases.decision_templates import DecisionTemplate
from escalations.cases.decisions import DecisionInput, check_decision
from escalations.lib.exceptions import Invalid
from escalations.lib.redaction import redact_text
from escalations.lib.text import clip, storable
from escalations.models import Action, Actor, Agent, BriefRevision, Decision, Escalation, FollowUp, Kind, State, User
from escalations.models.batches import Skip

_SKIP_BY_FIELD = {"action": Skip.ACTION, "result": Skip.RESULT, "handoff": Skip.HANDOFF}


def build_decision(
    escalation: Escalation,
    given: DecisionInput,
    follow_up: FollowUp | None = None,
    last_attempt_seen: int | None = None,
    *,
    base: BriefRevision | None = None,
) -> Decision:
    """Validate a decision against its escalation, and return it unsaved.

    A page passes the follow-up that it showed, whose brief is then the one amended, and the last attempt.
    `base` is the brief to amend if an approver saw another's edit of the call.
    This can be slow, but needs no lock: what an escalation asks never changes.
    """
    accepted = None
    if given.accept and given.action in escalation.allowed_actions:
        accepted = confidence.find_accepted(escalation, given.attempt)
        given = replace(given, accept=False, result=accepted.result, has_result=True)
    elif _is_empty_resolve(given) and confidence.offered_attempt(escalation):
        raise Invalid.at("/result", "A resolve needs a result or a message. To keep the agent's result, use `accept`.")
    check_decision(given, escalation.allowed_actions, escalation.result_schema)
    decision = Decision(
        action=given.action,
        message=storable(given.message),
        note=storable(redact_text(given.note)),
        result=given.result,
        handoff=given.handoff,
        follow_up=follow_up,
        accepted_attempt=accepted.number if accepted else None,
    )
    if given.action == Action.RESUBMIT:
        original = (base or (follow_up or escalation).brief).content
        amended = amend(
            original,
            brief=given.brief,
            patch=given.patch,
            editable=escalation.editable,
            approval=escalation.kind == Kind.APPROVAL,
        )
        decision.brief = BriefRevision(content=amended)
        if escalation.reason == confidence.LOW_CONFIDENCE and not given.handoff and is_same_brief(original, amended):
            decision.passed_confidence = confidence.confidence_to_pass(escalation, last_attempt_seen)
    if given.handoff:
        _check_handoff(escalation, given.handoff["agent"])
    return decision


def apply_template(escalation: Escalation, template: DecisionTemplate, masked: DecisionTemplate) -> Decision | Skip:
    """Build a batch's or a rule's decision for one escalation, open or not, or return why it must be skipped."""
    if escalation.kind == Kind.APPROVAL:
        return Skip.APPROVAL
    try:
        decision = build_decision(escalation, template.for_brief(escalation.brief.content))
    except Invalid as invalid:
        field = invalid.errors[0].pointer.split("/")[1]
        return _SKIP_BY_FIELD.get(field, Skip.PATCH if escalation.editable else Skip.NOT_EDITABLE)
    if decision.brief and template.exposes_secret(masked, decision.brief.content):
        return Skip.PATCH
    return decision


def decide(escalation: Escalation, decision: Decision, actor: Actor, via: str, shown: str | None = None) -> Escalation:
    """Save a decision from `build_decision`, and return the escalation. It is still open if it needs more votes.

    `shown` is the token of the proposal that an approver saw.
    """
    with lock_to_decide(escalation) as escalation:
        if escalation.kind == Kind.APPROVAL and actor.type != "operator":
            raise Invalid.at("/action", "Only a person decides an approval.")
        if actor.type == "supervisor" and escalation.waiting_on_id != actor.id:
            raise Escalation.DoesNotExist  # It has moved up, so this supervisor can't see it.
        if votes.needs_votes(escalation, decision):
            ballot = votes.check(escalation, decision, User.objects.get(pk=actor.id or 0), shown)
            votes.cast(ballot, via)
            if ballot.missing:
                return escalation
        record_decision(escalation, decision, actor, via)
    return escalation


def withdraw(escalation: Escalation) -> Escalation:
    """Withdraw an open escalation. Idempotent."""
    with transaction.atomic():
        escalation = lock(escalation)
        if escalation.is_open:
            record_withdrawal(escalation)
    if escalation.state == State.DECIDED:
        raise NotOpen(escalation)
    return escalation


def _is_empty_resolve(given: DecisionInput) -> bool:
    return given.action == Action.RESOLVE and not (given.accept or given.has_result or given.message.strip())


def _check_handoff(escalation: Escalation, name: str) -> None:
    if escalation.kind == Kind.APPROVAL:
        raise Invalid.at("/handoff", "An approval can't be handed off.")
    others = Agent.objects.filter(queue_id=escalation.queue_id).exclude(pk=escalation.agent_id)
    if not others.filter(name=name).exists():
        known = ", ".join(others.order_by("name").values_list("name", flat=True)[:200]) or "none"
        raise Invalid.at(
            "/handoff/agent", f"This queue has no other agent named {clip(name, 100)!r}. Its other agents: {known}."
        )
