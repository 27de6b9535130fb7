"""Who gets an escalation: a rule, then each supervisor in turn, then the people."""

from datetime import timedelta

from django.db import transaction

from escalations import clock
from escalations.cases.actions.closing import NotOpen, lock
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.models import Actor, Agent, Escalation, Kind
from escalations.rules.actions import decide_by_rule

_PEOPLE = "people"


def route(escalation: Escalation) -> None:
    """For a new escalation, inside the transaction that opens it."""
    automatic = escalation.kind != Kind.APPROVAL and not escalation.task.needs_person
    if automatic and decide_by_rule(escalation):
        return
    if automatic and escalation.agent.supervisor:
        _send_to(escalation.agent.supervisor, escalation, escalation.agent)


def pass_up(escalation: Escalation, supervisor: Agent) -> Escalation:
    with transaction.atomic():
        escalation = lock(escalation)
        if escalation.is_open:
            if escalation.waiting_on_id != supervisor.pk:
                raise Escalation.DoesNotExist  # It went up meanwhile, out of this supervisor's sight.
            _go_up(escalation, supervisor, Actor.supervisor(supervisor))
            return escalation
    raise NotOpen(escalation)


def pass_up_unanswered() -> None:
    for due in Escalation.objects.open().filter(waiting_on_until__lte=clock.now()).only("task_id"):
        with transaction.atomic():
            escalation = lock(due)
            until, silent = escalation.waiting_on_until, escalation.waiting_on
            if escalation.is_open and silent and until and until <= clock.now():
                _go_up(escalation, silent, Actor.system())


def _go_up(escalation: Escalation, below: Agent, actor: Actor) -> None:
    above = None if escalation.task.needs_person else below.supervisor
    if above and above.pk == escalation.agent_id:  # The hierarchy was turned round while this waited.
        above = None
    escalation.waiting_on = escalation.waiting_on_until = None
    escalation.save(update_fields=["waiting_on", "waiting_on_until"])
    way = {"from": below.name, "to": above.name if above else _PEOPLE}
    record_event(EventType.PASSED, actor, escalation, **way, timed_out=actor.type == "system")
    if above:
        _send_to(above, escalation, below)


def _send_to(supervisor: Agent, escalation: Escalation, below: Agent) -> None:
    escalation.waiting_on = supervisor
    escalation.waiting_on_until = clock.now() + timedelta(seconds=escalation.queue.supervisor_timeout_seconds)
    escalation.save(update_fields=["waiting_on", "waiting_on_until"])
    way = {"from": below.name, "to": supervisor.name}
    record_event(EventType.SENT_TO_SUPERVISOR, Actor.system(), escalation, **way)
