"""Asks each queue's model about its open failures, one at a time."""

import time

from escalations import clock
from escalations.advisor.actions import record_advice, record_problem, take_lease
from escalations.advisor.completions import NoAnswer, ask_model
from escalations.advisor.queries import build_state, next_to_advise
from escalations.models import Escalation
from escalations.models.advisor import Advisor
from escalations.triage.advice import UnusableAnswer

# A run starts no new pass after this long, so that a backlog doesn't delay its heartbeat.
RUN_SECONDS = 10


def advise_all() -> None:
    deadline = time.monotonic() + RUN_SECONDS
    while _advise_once_per_queue() and time.monotonic() < deadline:
        pass


def _advise_once_per_queue() -> bool:
    asked = False
    for advisor in Advisor.objects.filter(enabled=True, free_at__lte=clock.now()).select_related("queue"):
        if (escalation := next_to_advise(advisor.queue)) and take_lease(advisor):
            _advise(advisor, escalation)
            asked = True
    return asked


def _advise(advisor: Advisor, escalation: Escalation) -> None:
    try:
        advice = ask_model(advisor, build_state(escalation), escalation.reason)
    except NoAnswer as error:
        record_problem(advisor, escalation, str(error), retryable=True)
    except UnusableAnswer as error:  # At temperature 0 a retry would get the same answer.
        record_problem(advisor, escalation, str(error), retryable=False)
    else:
        record_advice(advisor, escalation, advice)
