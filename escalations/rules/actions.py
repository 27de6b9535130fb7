"""What people do to rules."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from escalations import clock
from escalations.batches.actions import canaries
from escalations.cases.actions import closing, deciding
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.incidents.queries import error_headlines
from escalations.lib.exceptions import Invalid
from escalations.lib.json import codec
from escalations.models import Action, Actor, Agent, Escalation, Outcome, Queue, User, Via, prepared_sql
from escalations.models.incidents import Rule, RuleHit, Skip, TriedDecision
from escalations.oncall.actions import paging
from escalations.rules import queries

DEFAULT_DAYS = 30
DEFAULT_HOURLY_LIMIT = 500

FAILURES_IN_A_ROW = 3
FAILURES_OF_LATEST, LATEST = 5, 10


@dataclass(frozen=True, slots=True)
class RuleOptions:
    agent: Agent | None = None
    label: tuple[str, str] = ("", "")
    days: int = DEFAULT_DAYS
    hourly_limit: int = DEFAULT_HOURLY_LIMIT


def build_rule(escalation: Escalation, user: User, terms: RuleOptions) -> Rule:
    """The rule that this escalation's decision would make, unsaved."""
    if not queries.can_become_rule(escalation):
        raise Invalid.at(
            "", "A rule is made from a person’s decision on a failure that has an error and is safe to retry."
        )
    template = queries.template_of(escalation)
    return Rule(
        author=user,
        action=template.decision.action,
        content=template.to_json(),
        masked_content=template.masked(escalation.brief.content).to_json(),
        queue=escalation.queue,
        fingerprint=escalation.fingerprint,
        headline=error_headlines([escalation.pk])[escalation.pk],
        source=escalation,
        agent=terms.agent,
        label_name=terms.label[0],
        label_value=terms.label[1],
        hourly_limit=terms.hourly_limit,
        expires_at=clock.now() + timedelta(days=terms.days),
    )


def create_rule(escalation: Escalation, user: User, terms: RuleOptions) -> Rule:
    rule = build_rule(escalation, user, terms)
    with transaction.atomic():
        _end_rivals(rule, user)
        rule.save()
        _record_terms(EventType.RULE_CREATED, rule, user, content_digest=codec.digest(rule.content))
    return rule


def replaced_by(rule: Rule) -> QuerySet[Rule]:
    """Those that cover just the same escalations, and that it replaces."""
    same = ("queue_id", "fingerprint", "agent_id", "label_name", "label_value")
    return queries.unexpired_rules().filter(**{name: getattr(rule, name) for name in same}).exclude(pk=rule.pk)


@transaction.atomic
def renew(rule: Rule, user: User, *, days: int, hourly_limit: int) -> None:
    """Puts it in force from now, whatever its state. Whoever renews it vouches for it, and becomes its author."""
    _end_rivals(rule, user)
    rule, now = _lock(rule), clock.now()
    if rule.suspension or rule.has_expired:
        rule.suspension, rule.running_since = "", now
    rule.author, rule.hourly_limit, rule.expires_at = user, hourly_limit, now + timedelta(days=days)
    rule.save(update_fields=["suspension", "running_since", "author", "hourly_limit", "expires_at"])
    _record_terms(EventType.RULE_RENEWED, rule, user)


@transaction.atomic
def suspend(rule: Rule, user: User) -> None:
    if queries.unexpired_rules().filter(pk=rule.pk, suspension="").update(suspension=Rule.Suspension.OPERATOR):
        record_event(EventType.RULE_SUSPENDED, Actor.user(user), rule.queue, rule=rule.pk, reason="operator")


@transaction.atomic
def end(rule: Rule, user: User) -> None:
    """It expires now, and keeps its record."""
    if queries.unexpired_rules().filter(pk=rule.pk).update(expires_at=clock.now()):
        record_event(EventType.RULE_ENDED, Actor.user(user), rule.queue, rule=rule.pk)


def _lock(rule: Rule) -> Rule:
    return Rule.objects.select_for_update(no_key=True).get(pk=rule.pk)


def _end_rivals(rule: Rule, user: User) -> None:
    Queue.objects.lock(rule.queue_id)
    for rival in replaced_by(rule):
        end(rival, user)


def _record_terms(event_type: EventType, rule: Rule, user: User, **more: str) -> None:
    record_event(
        event_type,
        Actor.user(user),
        rule.queue,
        rule=rule.pk,
        action=rule.action,
        fingerprint=rule.fingerprint,
        agent=rule.agent.name if rule.agent else None,
        label=rule.label_name or None,
        hourly_limit=rule.hourly_limit,
        expires_at=codec.rfc3339(rule.expires_at),
        **more,
    )


def decide_by_rule(escalation: Escalation) -> bool:
    """Decide a new escalation by rule, if one fits."""
    rule = _rule_for(escalation) if escalation.fingerprint else None
    if rule is None or rule.suspension or not queries.is_for_rules(escalation):
        return False
    decision = deciding.apply_template(escalation, rule.template, rule.masked_template)
    if isinstance(decision, Skip) or not _take_turn(rule):
        return False
    RuleHit.objects.create(rule=rule, escalation=escalation)
    closing.record_decision(escalation, decision, Actor("rule", rule.pk, rule.name), Via.RULE)
    return True


def handle_outcome(escalation: Escalation) -> None:
    """The outcome of the escalation's decision has just become known."""
    decision, worked = escalation.decision, escalation.outcome == Outcome.WORKED
    if decision.via == Via.BATCH:
        canaries.handle_outcome(escalation)
    if decision.via == Via.RULE and decision.action == Action.RESUBMIT and not worked:
        _suspend_if_failing(decision.decided_by_id)
    if queries.can_become_rule(escalation):
        about = {"escalation": escalation, "queue_id": escalation.queue_id, "fingerprint": escalation.fingerprint}
        TriedDecision.objects.create(**about, gist=queries.template_of(escalation).gist, worked=worked)


def _rule_for(escalation: Escalation) -> Rule | None:
    """The narrowest that covers it, then the newest. If that one can't answer, a wider one doesn't step in."""
    unexpired = prepared_sql.unexpired_rules(escalation.queue_id, escalation.fingerprint)
    covering = [rule for rule in unexpired if rule.covers(escalation)]
    return max(covering, key=lambda rule: (bool(rule.agent_id) + bool(rule.label_name), rule.pk), default=None)


def _take_turn(rule: Rule) -> bool:
    """Reports count the hour's hits one at a time, under the rule's lock, so the limit is exact."""
    locked = queries.in_force().filter(pk=rule.pk).select_for_update(no_key=True, of=["self"])
    limit = locked.values_list("hourly_limit", flat=True).first()
    return limit is not None and rule.hits.filter(at__gt=clock.now() - queries.HOUR).count() < limit


def _suspend_if_failing(rule_id: int | None) -> None:
    rule = queries.unexpired_rules().filter(pk=rule_id or 0, suspension="").select_for_update(no_key=True).first()
    if rule is None:
        return
    known = rule.hits.filter(at__gte=rule.running_since, escalation__outcome_at__isnull=False)
    latest = list(known.order_by("-escalation__outcome_at").values_list("escalation__outcome", flat=True)[:LATEST])
    in_a_row = latest[:FAILURES_IN_A_ROW].count(Outcome.FAILED) == FAILURES_IN_A_ROW
    if in_a_row or latest.count(Outcome.FAILED) >= FAILURES_OF_LATEST:
        rule.suspension = Rule.Suspension.FAILING
        rule.save(update_fields=["suspension"])
        record_event(EventType.RULE_SUSPENDED, Actor.system(), rule.queue, rule=rule.pk, reason="failing")
        if queries.unexpired_rules().filter(queries.author_may_decide(), pk=rule.pk).exists():
            subject = f"Your rule {rule.pk} suspended itself, as its resubmits keep failing"
            paging.notify_user(rule.author, rule.queue, subject, rule.get_absolute_url())
