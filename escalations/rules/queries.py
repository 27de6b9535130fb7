"""Which rules stand, how they have done, and which to suggest."""

from collections.abc import Collection, Container
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Case, Count, Exists, Max, OuterRef, Q, QuerySet, When

from escalations import clock
from escalations.accounts.access import Member
from escalations.cases.decision_templates import DecisionTemplate, template_from_amendment
from escalations.cases.decisions import DecisionInput
from escalations.incidents.queries import error_headlines
from escalations.models import Attempt, Escalation, EscalationQuerySet, Kind, Membership, Outcome, Role
from escalations.models.incidents import Rule, TriedDecision
from escalations.models.retention import ERASED

HOUR = timedelta(hours=1)
SUGGEST_AFTER = 3
_SUGGEST_FROM = timedelta(days=90)
_MOST_SUGGESTIONS = 10
_SOURCES_TRIED = 50

_REFUSED_OUTRIGHT = ("permanent", "validation")
_WENT_WELL = Q(failure_type__in=["", "success"], escalation=None)


@dataclass(frozen=True, slots=True)
class Suggestion:
    escalation: Escalation
    """The latest for which the decision worked."""
    headline: str
    worked: int
    failed: int


def is_for_rules(escalation: Escalation, in_doubt: Container[int] | None = None) -> bool:
    """To ask this of many, give `writes.in_doubt` of them all."""
    if escalation.kind != Kind.FAILURE or not escalation.fingerprint or escalation.reason == "unsafe_retry":
        return False
    return escalation.pk not in (with_unsafe_write([escalation.pk]) if in_doubt is None else in_doubt)


def can_become_rule(escalation: Escalation) -> bool:
    decision = getattr(escalation, "decision", None)
    by_person = decision is not None and decision.decided_by_type == "operator"
    return by_person and escalation.summary != ERASED and is_for_rules(escalation)


def best_rule_source(decided: EscalationQuerySet) -> Escalation | None:
    """Of those that a person decided, one that can become a rule: if possible, one for which the decision worked."""
    failures = decided.exclude(fingerprint="").exclude(summary=ERASED)
    light = failures.only("public_id", "queue", "fingerprint", "kind", "reason")
    best = list(light.order_by(Case(When(outcome=Outcome.WORKED, then=0), default=1), "pk")[:_SOURCES_TRIED])
    in_doubt = with_unsafe_write([each.pk for each in best])
    return next((each for each in best if is_for_rules(each, in_doubt)), None)


def template_of(escalation: Escalation) -> DecisionTemplate:
    """Its decision, as it would be made for another task."""
    decision = escalation.decision
    given = DecisionInput(
        decision.action,
        decision.message,
        result=decision.result,
        has_result=decision.action == "resolve" and escalation.result_schema is not None,
        handoff=decision.handoff,
    )
    if decision.brief_id in (None, escalation.brief_id) or decision.brief is None:
        return DecisionTemplate(given)
    return template_from_amendment(given, escalation.brief.content, decision.brief.content)


def author_may_decide() -> Exists:
    deciding = Membership.objects.filter(role__in=[Role.OPERATOR, Role.ADMIN], user__is_active=True)
    return Exists(deciding.filter(user=OuterRef("author"), queue=OuterRef("queue")))


def unexpired_rules() -> QuerySet[Rule]:
    return Rule.objects.filter(expires_at__gt=clock.now())


def in_force() -> QuerySet[Rule]:
    return unexpired_rules().filter(author_may_decide(), suspension="")


def visible_rules(member: Member) -> QuerySet[Rule]:
    """With `hit_count`, `hits_this_hour`, `worked`, `failed`, `last_hit_at` and `has_author`."""
    rules = Rule.objects.filter(queue_id__in=member.queue_ids).select_related("author", "agent", "queue")
    return rules.defer("content", "queue__error_lines").annotate(
        hit_count=Count("hits"),
        hits_this_hour=Count("hits", filter=Q(hits__at__gt=clock.now() - HOUR)),
        worked=Count("hits", filter=Q(hits__escalation__outcome=Outcome.WORKED)),
        failed=Count("hits", filter=Q(hits__escalation__outcome=Outcome.FAILED)),
        last_hit_at=Max("hits__at"),
        has_author=author_may_decide(),
    )


def suggestions(queue_ids: list[int], fingerprint: str | None = None) -> list[Suggestion]:
    """For each error without a rule, the decision that has worked most often, if that is often enough."""
    tried = TriedDecision.objects.filter(queue_id__in=queue_ids, at__gt=clock.now() - _SUGGEST_FROM)
    tried = tried.filter(fingerprint=fingerprint) if fingerprint else tried
    ruled = unexpired_rules().filter(queue=OuterRef("queue"), fingerprint=OuterRef("fingerprint"))
    worked = Q(worked=True)
    tallies = tried.filter(~Exists(ruled)).exclude(escalation__summary=ERASED).values("queue_id", "fingerprint", "gist")
    best: dict[tuple[int, str], tuple[int, int, int]] = {}
    for row in (
        tallies.annotate(
            wins=Count("pk", filter=worked), losses=Count("pk", filter=~worked), latest=Max("pk", filter=worked)
        )
        .filter(wins__gte=SUGGEST_AFTER)
        .order_by("-wins", "-latest")
    ):
        if row["wins"] > row["losses"]:
            best.setdefault((row["queue_id"], row["fingerprint"]), (row["latest"], row["wins"], row["losses"]))
    chosen = list(best.values())[:_MOST_SUGGESTIONS]
    rows = Escalation.objects.select_related("decision").only("public_id", "queue", "decision__action")
    escalations = rows.in_bulk([pk for pk, *_ in chosen])
    headlines = error_headlines(list(escalations))
    return [Suggestion(escalations[pk], headlines[pk], wins, losses) for pk, wins, losses in chosen]


def rules_for_case(member: Member, escalation: Escalation) -> dict[str, Any]:
    """The `rules` that stand for its error, and else perhaps a `suggestion`."""
    if not escalation.fingerprint:
        return {}
    standing = unexpired_rules().filter(queue_id=escalation.queue_id, fingerprint=escalation.fingerprint)
    shown = standing.select_related("author", "agent").defer("content", "masked_content")
    if latest := list(shown.annotate(has_author=author_may_decide()).order_by("-pk")[:5]):
        return {"rules": latest}
    may_act = member.has(Role.OPERATOR, escalation.queue_id)
    suggested = suggestions([escalation.queue_id], escalation.fingerprint) if may_act else []
    return {"suggestion": next(iter(suggested), None)}


def with_unsafe_write(escalation_ids: Collection[int]) -> set[int]:
    """Those of these failures in whose round a write went wrong, and may have taken effect all the same.

    The `reason` doesn't tell: `POST /escalations` skips triage, and triage may escalate for another reason first.
    """
    tasks = Escalation.objects.filter(pk__in=escalation_ids).values("task_id")
    attempts = Attempt.objects.filter(task_id__in=tasks)
    own = attempts.filter(escalation_id__in=escalation_ids).values_list("task_id", "round", "escalation_id")
    failure_of = {(task_id, number): pk for task_id, number, pk in own.distinct() if pk}
    doubtful = attempts.filter(round__in={number for _, number in failure_of}, operation__isnull=False)
    doubtful = doubtful.exclude(_WENT_WELL).exclude(error_class__in=_REFUSED_OUTRIGHT)
    rows = doubtful.values_list("task_id", "round", "operation")
    unsafe = {(task_id, number) for task_id, number, operation in rows if _unrepeatable(operation or {})}
    return {pk for its_round, pk in failure_of.items() if its_round in unsafe}


def _unrepeatable(operation: dict[str, Any]) -> bool:
    return operation.get("effect") in ("write", "destructive") and not operation.get("idempotent")
