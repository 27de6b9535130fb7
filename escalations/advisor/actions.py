"""Configures the advisor and stores its suggestions. It never decides."""

from dataclasses import asdict
from datetime import timedelta

from django.db import transaction

from escalations import clock
from escalations.cases.actions import closing
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.outbound.errors import backoff
from escalations.lib.outbound.http import get_host
from escalations.models import Actor, Escalation, Queue, State
from escalations.models.advisor import Advisor, Suggestion
from escalations.triage.advice import Advice

LEASE = timedelta(minutes=3)
MAX_ATTEMPTS = 3


@transaction.atomic
def configure_advisor(queue: Queue, actor: Actor, *, enabled: bool, base_url: str, model: str, key: str) -> Advisor:
    """Save the settings. Open escalations that got no advice are retried."""
    key_changed = key != (Advisor.objects.filter(queue=queue).values_list("key", flat=True).first() or "")
    settings = {"enabled": enabled, "base_url": base_url, "model": model, "key": key}
    reset = {"free_at": clock.now(), "failures_in_a_row": 0, "last_asked_at": None, "last_problem": ""}
    advisor, _ = Advisor.objects.update_or_create(queue=queue, defaults=settings | reset)
    Suggestion.objects.filter(escalation__queue=queue, escalation__state=State.OPEN).exclude(problem="").delete()
    host = get_host(base_url)
    record_event(
        EventType.ADVISOR_CONFIGURED, actor, queue, enabled=enabled, host=host, model=model, key_changed=key_changed
    )
    return advisor


def take_lease(advisor: Advisor) -> bool:
    """Reserve the advisor's next call. Return False if its row has changed since it was read."""
    unchanged = Advisor.objects.filter(pk=advisor.pk, free_at=advisor.free_at)
    advisor.free_at = clock.now() + LEASE
    return bool(unchanged.update(free_at=advisor.free_at))


@transaction.atomic
def record_advice(advisor: Advisor, escalation: Escalation, advice: Advice) -> None:
    escalation = closing.lock(escalation)
    if _end_lease(advisor) and escalation.is_open:
        values = {**asdict(advice), "model": advisor.model, "at": clock.now(), "problem": "", "final": True}
        Suggestion.objects.update_or_create(escalation=escalation, defaults=values)
        data = {"model": advisor.model, "step": advice.step, "error_class": advice.error_class}
        record_event(EventType.ADVISED, Actor.system(), escalation, **data)


@transaction.atomic
def record_problem(advisor: Advisor, escalation: Escalation, problem: str, *, retryable: bool) -> None:
    escalation = closing.lock(escalation)
    if _end_lease(advisor, problem, back_off=retryable) and escalation.is_open:
        suggestion, _ = Suggestion.objects.get_or_create(escalation=escalation)
        suggestion.model = advisor.model
        suggestion.at = clock.now()
        suggestion.problem = problem
        suggestion.tries += 1
        suggestion.final = not retryable or suggestion.tries >= MAX_ATTEMPTS
        suggestion.save()


def _end_lease(advisor: Advisor, problem: str = "", *, back_off: bool = False) -> bool:
    """Return False if new settings or another process took the lease. The caller then discards the answer."""
    now = clock.now()
    failures = advisor.failures_in_a_row + 1 if back_off else 0
    held = Advisor.objects.filter(pk=advisor.pk, free_at=advisor.free_at)
    free_at = now + backoff(failures) if back_off else now
    return bool(held.update(free_at=free_at, failures_in_a_row=failures, last_asked_at=now, last_problem=problem))
