"""Deciding and withdrawing."""

from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction

from escalations.cases.actions.closing import NotOpen, lock, record_decision, record_withdrawal
from escalations.cases.briefs import amend
from escalations.cases.decision_templates import SharedChoice
from escalations.cases.decisions import Choice, check_choice
from escalations.lib.exceptions import Invalid
from escalations.lib.redaction import redact_text
from escalations.lib.text import clip, storable
from escalations.models import Action, Actor, Agent, Decision, Escalation, Kind, State
from escalations.models.incidents import Skip

_SKIP_AT = {"action": Skip.ACTION, "result": Skip.RESULT, "handoff": Skip.HANDOFF}


@dataclass(frozen=True, slots=True)
class Proposal:
    """A choice that its escalation allows, with the whole brief that a resubmit carries."""

    escalation: Escalation
    choice: Choice
    brief: dict[str, Any] | None


def propose(escalation: Escalation, choice: Choice) -> Proposal:
    """Check a choice, changing nothing. It can be slow, and needs no lock: what an escalation asks never changes."""
    check_choice(choice, escalation.allowed_actions, escalation.result_schema)
    brief = None
    if choice.action == Action.RESUBMIT:
        brief = amend(
            escalation.brief.content,
            brief=choice.brief,
            patch=choice.patch,
            editable=escalation.editable,
            approval=escalation.kind == Kind.APPROVAL,
        )
    if choice.handoff:
        _check_handoff(escalation, choice.handoff["agent"])
    stored = replace(choice, message=storable(choice.message), note=storable(redact_text(choice.note)))
    return Proposal(escalation, stored, brief)


def decide(proposal: Proposal, actor: Actor, via: str, *, last_attempt_seen: int | None = None) -> Decision:
    with transaction.atomic():
        escalation = lock(proposal.escalation)
        if escalation.is_open:
            _check_decider(escalation, actor)
            return record_decision(escalation, proposal.choice, proposal.brief, actor, via, last_attempt_seen)
    # Raised outside the transaction, so that a deadline which the lock applied stands.
    raise NotOpen(escalation)


def withdraw(escalation: Escalation) -> Escalation:
    """Withdrawing twice is no fault."""
    with transaction.atomic():
        escalation = lock(escalation)
        if escalation.is_open:
            record_withdrawal(escalation)
    if escalation.state == State.DECIDED:
        raise NotOpen(escalation)
    return escalation


def _check_decider(escalation: Escalation, actor: Actor) -> None:
    if escalation.kind == Kind.APPROVAL and actor.type != "operator":
        raise Invalid.at("/action", "Only a person decides an approval.")
    if actor.type == "supervisor" and escalation.waiting_on_id != actor.id:
        raise Escalation.DoesNotExist  # It went up meanwhile, out of this supervisor's sight.


def _check_handoff(escalation: Escalation, name: str) -> None:
    if escalation.kind == Kind.APPROVAL:
        raise Invalid.at("/handoff", "An approval can't be handed off.")
    others = Agent.objects.filter(queue_id=escalation.queue_id).exclude(pk=escalation.agent_id)
    if not others.filter(name=name).exists():
        known = ", ".join(others.order_by("name").values_list("name", flat=True)[:200]) or "none"
        raise Invalid.at(
            "/handoff/agent", f"This queue has no other agent named {clip(name, 100)!r}. Its other agents: {known}."
        )


def fit(escalation: Escalation, shared: SharedChoice, shown: SharedChoice) -> Proposal | Skip:
    """The decision for this escalation, open or not, or why it can't take one. `shown` is `shared`, masked."""
    if escalation.kind == Kind.APPROVAL:
        return Skip.APPROVAL
    try:
        proposal = propose(escalation, shared.for_brief(escalation.brief.content))
    except Invalid as invalid:
        field = invalid.faults[0].pointer.split("/")[1]
        return _SKIP_AT.get(field, Skip.PATCH if escalation.editable else Skip.NOT_EDITABLE)
    if proposal.brief and shared.exposes_a_secret(shown, proposal.brief):
        return Skip.PATCH
    return proposal
