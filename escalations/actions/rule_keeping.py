"""What people do to rules."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet

from escalations import clock
from escalations.actions import events
from escalations.documents import codec
from escalations.models import Actor, Agent, Escalation, Queue, User
from escalations.models.incidents import Rule
from escalations.queries.incidents import incidents, rules
from escalations.refusals import Invalid

DEFAULT_DAYS = 30
DEFAULT_HOURLY_LIMIT = 500


@dataclass(frozen=True, slots=True)
class Terms:
    agent: Agent | None = None
    label: tuple[str, str] = ("", "")
    days: int = DEFAULT_DAYS
    hourly_limit: int = DEFAULT_HOURLY_LIMIT


def draft_rule(escalation: Escalation, user: User, terms: Terms) -> Rule:
    """The rule that this escalation's decision would make, unsaved."""
    if not rules.can_become_rule(escalation):
        raise Invalid.at(
            "", "A rule is made from a person’s decision on a failure that has an error and is safe to retry."
        )
    shared = rules.choice_of(escalation)
    return Rule(
        author=user,
        action=shared.choice.action,
        content=shared.to_json(),
        masked_content=shared.masked(escalation.brief.content).to_json(),
        queue=escalation.queue,
        fingerprint=escalation.fingerprint,
        headline=incidents.headlines([escalation.pk])[escalation.pk],
        source=escalation,
        agent=terms.agent,
        label_name=terms.label[0],
        label_value=terms.label[1],
        hourly_limit=terms.hourly_limit,
        expires_at=clock.now() + timedelta(days=terms.days),
    )


def make_rule(escalation: Escalation, user: User, terms: Terms) -> Rule:
    rule = draft_rule(escalation, user, terms)
    with transaction.atomic():
        _end_rivals(rule, user)
        rule.save()
        _record_terms("rule.created", rule, user, content_digest=codec.digest(rule.content))
    return rule


def rivals_of(rule: Rule) -> QuerySet[Rule]:
    """Those that cover just the same escalations, and that it replaces."""
    same = ("queue_id", "fingerprint", "agent_id", "label_name", "label_value")
    return rules.unexpired().filter(**{name: getattr(rule, name) for name in same}).exclude(pk=rule.pk)


@transaction.atomic
def renew(rule: Rule, user: User, *, days: int, hourly_limit: int) -> None:
    """Puts it in force from now, whatever its state. Whoever renews it vouches for it, and becomes its author."""
    _end_rivals(rule, user)
    rule, now = _lock(rule), clock.now()
    if rule.suspension or rule.has_expired:
        rule.suspension, rule.running_since = "", now
    rule.author, rule.hourly_limit, rule.expires_at = user, hourly_limit, now + timedelta(days=days)
    rule.save(update_fields=["suspension", "running_since", "author", "hourly_limit", "expires_at"])
    _record_terms("rule.renewed", rule, user)


@transaction.atomic
def suspend(rule: Rule, user: User) -> None:
    if rules.unexpired().filter(pk=rule.pk, suspension="").update(suspension=Rule.Suspension.OPERATOR):
        events.record("rule.suspended", Actor.user(user), rule.queue, rule=rule.pk, reason="operator")


@transaction.atomic
def end(rule: Rule, user: User) -> None:
    """It expires now, and keeps its record."""
    if rules.unexpired().filter(pk=rule.pk).update(expires_at=clock.now()):
        events.record("rule.ended", Actor.user(user), rule.queue, rule=rule.pk)


def _lock(rule: Rule) -> Rule:
    return Rule.objects.select_for_update(no_key=True).get(pk=rule.pk)


def _end_rivals(rule: Rule, user: User) -> None:
    Queue.objects.select_for_update(no_key=True).only("pk").get(pk=rule.queue_id)  # Two at once take turns.
    for rival in rivals_of(rule):
        end(rival, user)


def _record_terms(event_type: str, rule: Rule, user: User, **more: str) -> None:
    events.record(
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
