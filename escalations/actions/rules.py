"""Rules at work. Both ways in run inside a report's transaction, under its task's lock."""

from django.db import connection

from escalations import clock
from escalations.actions import closing, events, fitting, paging
from escalations.actions.batches import canaries
from escalations.models import Action, Actor, Escalation, Outcome, Via, tables
from escalations.models.incidents import Rule, RuleHit, Skip, TriedDecision
from escalations.queries.incidents import rules

FAILURES_IN_A_ROW = 3
FAILURES_OF_LATEST, LATEST = 5, 10


def answer(escalation: Escalation) -> bool:
    """Decide a new escalation by rule, if one fits."""
    rule = _rule_for(escalation) if escalation.fingerprint and escalation.queue.may_have_rules else None
    if rule is None or rule.suspension or not rules.is_for_rules(escalation):
        return False
    proposal = fitting.fit(escalation, rule.shared, rule.shown)
    if isinstance(proposal, Skip) or not _take_turn(rule):
        return False
    tables.insert(RuleHit(rule=rule, escalation=escalation))
    closing.record_decision(escalation, proposal.choice, proposal.brief, Actor("rule", rule.pk, rule.name), Via.RULE)
    return True


def follow_outcome(escalation: Escalation) -> None:
    """The outcome of the escalation's decision has just become known."""
    decision, worked = escalation.decision, escalation.outcome == Outcome.WORKED
    if decision.via == Via.BATCH:
        canaries.follow_outcome(escalation)
    if decision.via == Via.RULE and decision.action == Action.RESUBMIT and not worked:
        _suspend_if_failing(decision.decided_by_id)
    if rules.can_become_rule(escalation):
        about = {"escalation": escalation, "queue_id": escalation.queue_id, "fingerprint": escalation.fingerprint}
        tables.insert(TriedDecision(**about, gist=rules.choice_of(escalation).gist, worked=worked))


def _rule_for(escalation: Escalation) -> Rule | None:
    """The narrowest that covers it, then the newest. If that one can't answer, a wider one doesn't step in."""
    now = connection.ops.adapt_datetimefield_value(clock.now())
    where = "queue_id = %s AND fingerprint = %s AND expires_at > %s"
    standing = tables.select(Rule, where, escalation.queue_id, escalation.fingerprint, now)
    covering = [rule for rule in standing if rule.covers(escalation)]
    return max(covering, key=lambda rule: (bool(rule.agent_id) + bool(rule.label_name), rule.pk), default=None)


def _take_turn(rule: Rule) -> bool:
    """Reports count the hour's hits one at a time, under the rule's lock, so the limit is exact."""
    locked = rules.in_force().filter(pk=rule.pk).select_for_update(no_key=True, of=["self"])
    limit = locked.values_list("hourly_limit", flat=True).first()
    return limit is not None and rule.hits.filter(at__gt=clock.now() - rules.HOUR).count() < limit


def _suspend_if_failing(rule_id: int | None) -> None:
    rule = rules.unexpired().filter(pk=rule_id or 0, suspension="").select_for_update(no_key=True).first()
    if rule is None:
        return
    known = rule.hits.filter(at__gte=rule.running_since, escalation__outcome_at__isnull=False)
    latest = list(known.order_by("-escalation__outcome_at").values_list("escalation__outcome", flat=True)[:LATEST])
    in_a_row = latest[:FAILURES_IN_A_ROW].count(Outcome.FAILED) == FAILURES_IN_A_ROW
    if in_a_row or latest.count(Outcome.FAILED) >= FAILURES_OF_LATEST:
        rule.suspension = Rule.Suspension.FAILING
        rule.save(update_fields=["suspension"])
        events.record("rule.suspended", Actor.system(), rule.queue, rule=rule.pk, reason="failing")
        if rules.unexpired().filter(rules.author_may_decide(), pk=rule.pk).exists():
            subject = f"Your rule {rule.pk} suspended itself, as its resubmits keep failing"
            paging.tell_person(rule.author, rule.queue, subject, rule.get_absolute_url())
