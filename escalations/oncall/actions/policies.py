from collections.abc import Iterable
from dataclasses import dataclass

from django.db import IntegrityError, transaction

from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Queue, Severity, User
from escalations.models.oncall import Channel, Policy, Schedule
from escalations.oncall.actions import hooks


@dataclass(frozen=True)
class StepPlan:
    people: Iterable[User]
    schedules: Iterable[Schedule]
    channels: Iterable[Channel]
    wait_minutes: int


@transaction.atomic
def save_policy(policy: Policy, steps: list[StepPlan], actor: Actor) -> None:
    """Replace the policy's steps. Active pagings continue from the same step number."""
    if not steps:
        raise Invalid.at("", "A policy needs a step that tells someone. Tick a schedule, a person or a channel.")
    Queue.objects.lock(policy.queue_id)
    severity = Severity(policy.severity).label
    try:
        policy.save()
    except IntegrityError:
        raise Invalid.at("/severity", f"This queue already has a policy that starts at {severity}.") from None
    policy.steps.all().delete()
    for plan in steps:
        step = policy.steps.create(wait_minutes=plan.wait_minutes)
        step.people.set(plan.people)
        step.schedules.set(plan.schedules)
        step.channels.set(plan.channels)
    targets = [[str(target) for target in (*plan.people, *plan.schedules, *plan.channels)] for plan in steps]
    record_event(EventType.POLICY_SAVED, actor, policy.queue, severity=severity, steps=targets, repeats=policy.repeats)
    hooks.handle_new_recipient(policy.queue)


@transaction.atomic
def delete_policy(policy: Policy, actor: Actor) -> None:
    Queue.objects.lock(policy.queue_id)
    record_event(EventType.POLICY_DELETED, actor, policy.queue, severity=Severity(policy.severity).label)
    policy.delete()
