"""What a rule would have done with past escalations."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from django.utils.functional import cached_property

from escalations.cases.actions import deciding
from escalations.incidents.messages import Messages, distinct_messages
from escalations.lib.exceptions import Busy
from escalations.lib.json.codec import canonical
from escalations.models import Action, Decision, Escalation, Outcome, State, Via
from escalations.models.escalations import with_fingerprint
from escalations.models.retention import ERASED
from escalations.models.rules import Rule
from escalations.rules import queries

LOOK_BACK = 1_000
_MAX_LISTED = 10
_MAX_EXAMPLES = 2


@dataclass
class Backtest:
    looked_at: int = 0
    matched_at: list[datetime] = field(default_factory=list)
    matched_ids: list[int] = field(default_factory=list)
    left_to_people: int = 0  # In the rule's scope, but it may not decide them.
    unchecked: int = 0  # There was no time or room to check the result against their schemas.
    still_open: int = 0
    same: int = 0
    worked: int = 0
    failed: int = 0
    otherwise: int = 0
    latest_otherwise: list[Escalation] = field(default_factory=list)
    examples: list[tuple[Escalation, Decision]] = field(default_factory=list)

    @property
    def matched(self) -> int:
        return len(self.matched_at)

    @cached_property
    def messages(self) -> Messages:
        return distinct_messages(Escalation.objects.filter(pk__in=self.matched_ids))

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


def run_backtest(rule: Rule) -> Backtest:
    past = Escalation.objects.filter(queue_id=rule.queue_id).exclude(summary=ERASED)
    past = past.exclude(decision__via=Via.OUTAGE)  # A probe says nothing of what the rule would have done.
    if rule.agent_id:
        past = past.filter(agent_id=rule.agent_id)
    ids = past.latest_ids(with_fingerprint(rule.fingerprint), LOOK_BACK)
    backtest = Backtest(looked_at=len(ids))
    unsafe_ids = queries.with_unsafe_write(ids)
    need_person: set[int] = set()  # Tasks whose automatic resubmit failed.
    rows = Escalation.objects.filter(pk__in=ids).select_related("brief", "decision__brief", "task")
    for escalation in rows.defer("extra", "on_timeout").order_by("pk").iterator(chunk_size=20):
        eligible = escalation.task_id not in need_person and queries.is_eligible(escalation, unsafe_ids)
        same = rule.covers(escalation) and _count(backtest, rule, escalation, eligible=eligible)
        if escalation.outcome == Outcome.WORKED:
            need_person.discard(escalation.task_id)  # Its task completed.
        elif _resubmit_failed(escalation) and (same or escalation.decision.decided_by_type != "operator"):
            need_person.add(escalation.task_id)
    return backtest


def _resubmit_failed(escalation: Escalation) -> bool:
    return escalation.outcome == Outcome.FAILED and escalation.decision.action == Action.RESUBMIT


def _count(backtest: Backtest, rule: Rule, escalation: Escalation, *, eligible: bool) -> bool:
    """Add it to the backtest. Return whether its real decision equals the rule's."""
    # Checking a handoff costs a query each time, and its agent is known to exist.
    template = replace(rule.template, decision=replace(rule.template.decision, handoff=None))
    try:
        by_rule = deciding.apply_template(escalation, template, rule.masked_template) if eligible else None
    except Busy:
        backtest.unchecked += 1
        return False
    if not isinstance(by_rule, Decision):
        backtest.left_to_people += 1
        return False
    backtest.matched_at.append(escalation.created_at)
    backtest.matched_ids.append(escalation.pk)
    backtest.still_open += escalation.is_open and not escalation.outage_id
    if rule.template.amends:
        backtest.examples = [(escalation, by_rule), *backtest.examples][:_MAX_EXAMPLES]
    if escalation.state != State.DECIDED:
        return False
    if same := _is_same(rule, escalation, by_rule.brief.content if by_rule.brief else None):
        backtest.same += 1
        backtest.worked += escalation.outcome == Outcome.WORKED
        backtest.failed += escalation.outcome == Outcome.FAILED
    elif escalation.decision.decided_by_type == "operator":
        backtest.otherwise += 1
        backtest.latest_otherwise = [escalation, *backtest.latest_otherwise][:_MAX_LISTED]
    return same


def _is_same(rule: Rule, escalation: Escalation, brief: dict[str, Any] | None) -> bool:
    decision = escalation.decision
    if decision.action != rule.action:
        return False
    if decision.brief and rule.action == Action.RESUBMIT:
        expected = [brief, rule.template.decision.handoff]
        return canonical([decision.brief.content, decision.handoff]) == canonical(expected)
    return queries.build_template(escalation).gist == rule.template.gist
