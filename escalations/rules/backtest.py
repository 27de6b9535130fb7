"""What a rule would have done with the escalations that have already come."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from escalations.cases.actions import deciding
from escalations.cases.actions.deciding import Proposal
from escalations.lib.json.codec import canonical
from escalations.models import Action, Escalation, Outcome, State
from escalations.models.incidents import Rule, Skip
from escalations.models.retention import ERASED
from escalations.rules import queries

LOOK_BACK = 1_000
_LISTED = 10
_EXAMPLES = 2


@dataclass(slots=True)
class Rehearsal:
    looked_at: int = 0
    matched_at: list[datetime] = field(default_factory=list)
    left_to_people: int = 0
    """Within the rule's reach, but not for it to answer."""
    still_open: int = 0
    same: int = 0
    worked: int = 0
    failed: int = 0
    otherwise: int = 0
    latest_otherwise: list[Escalation] = field(default_factory=list)
    examples: list[tuple[Escalation, Proposal]] = field(default_factory=list)

    @property
    def matched(self) -> int:
        return len(self.matched_at)

    @property
    def success(self) -> float | None:
        return self.worked / (self.worked + self.failed) if self.worked or self.failed else None

    @property
    def is_partial(self) -> bool:
        return self.looked_at == LOOK_BACK

    @property
    def busiest_hour(self) -> int:
        times = sorted(self.matched_at)
        return max((index + 1 - bisect_right(times, at - queries.HOUR) for index, at in enumerate(times)), default=0)


def rehearse(rule: Rule) -> Rehearsal:
    past = Escalation.objects.filter(queue_id=rule.queue_id, fingerprint=rule.fingerprint).exclude(summary=ERASED)
    past = past.filter(agent_id=rule.agent_id) if rule.agent_id else past
    ids = list(past.order_by("-pk").values_list("pk", flat=True)[:LOOK_BACK])
    rehearsal, in_doubt, need_person = Rehearsal(looked_at=len(ids)), queries.with_unsafe_write(ids), set[int]()
    rows = Escalation.objects.filter(pk__in=ids).select_related("brief", "decision__brief", "task")
    for escalation in rows.defer("extra", "on_timeout").order_by("pk").iterator(chunk_size=20):
        may_answer = escalation.task_id not in need_person and queries.is_for_rules(escalation, in_doubt)
        as_the_rule = rule.covers(escalation) and _count(rehearsal, rule, escalation, may_answer=may_answer)
        if escalation.outcome == Outcome.WORKED:
            need_person.discard(escalation.task_id)  # Its task completed.
        elif _resubmit_failed(escalation) and (as_the_rule or escalation.decision.decided_by_type != "operator"):
            need_person.add(escalation.task_id)
    return rehearsal


def _resubmit_failed(escalation: Escalation) -> bool:
    return escalation.outcome == Outcome.FAILED and escalation.decision.action == Action.RESUBMIT


def _proposal(rule: Rule, escalation: Escalation) -> Proposal | None:
    # Checking a handoff costs a query each time, and its agent is known to exist.
    shared = replace(rule.shared, choice=replace(rule.shared.choice, handoff=None))
    fit = deciding.fit(escalation, shared, rule.shown)
    return None if isinstance(fit, Skip) else fit


def _count(rehearsal: Rehearsal, rule: Rule, escalation: Escalation, *, may_answer: bool) -> bool:
    """True when it was in fact decided just as the rule would have."""
    proposal = _proposal(rule, escalation) if may_answer else None
    if proposal is None:
        rehearsal.left_to_people += 1
        return False
    rehearsal.matched_at.append(escalation.created_at)
    rehearsal.still_open += escalation.is_open
    if rule.shared.amends:
        rehearsal.examples = [(escalation, proposal), *rehearsal.examples][:_EXAMPLES]
    if escalation.state != State.DECIDED:
        return False
    if same := _is_same(rule, escalation, proposal.brief):
        rehearsal.same += 1
        rehearsal.worked += escalation.outcome == Outcome.WORKED
        rehearsal.failed += escalation.outcome == Outcome.FAILED
    elif escalation.decision.decided_by_type == "operator":
        rehearsal.otherwise += 1
        rehearsal.latest_otherwise = [escalation, *rehearsal.latest_otherwise][:_LISTED]
    return same


def _is_same(rule: Rule, escalation: Escalation, brief: dict[str, Any] | None) -> bool:
    decision = escalation.decision
    if decision.brief and rule.action == Action.RESUBMIT:
        return canonical([decision.brief.content, decision.handoff]) == canonical([brief, rule.shared.choice.handoff])
    return queries.choice_of(escalation).gist == rule.shared.gist
