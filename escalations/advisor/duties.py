"""Asks each queue's model about its open failures, one at a time."""

import time

from escalations import clock
from escalations.advisor.actions import record_advice, record_problem, take_lease
from escalations.advisor.completions import NoAnswer, consult
from escalations.advisor.queries import next_to_advise, situation_of
from escalations.models import Escalation
from escalations.models.advisor import Advisor
from escalations.triage.advice import UnusableAnswer

# After this long a run starts no further pass, so that its heartbeat stays fresh under a backlog.
RUN_SECONDS = 10


def advise_all() -> None:
    ends = time.monotonic() + RUN_SECONDS
    while _advise_once_per_queue() and time.monotonic() < ends:
        pass


def _advise_once_per_queue() -> bool:
    asked = False
    for advisor in list(Advisor.objects.filter(enabled=True, free_at__lte=clock.now()).select_related("queue")):
        if (escalation := next_to_advise(advisor.queue)) and take_lease(advisor):
            _ask(advisor, escalation)
            asked = True
    return asked


def _ask(advisor: Advisor, escalation: Escalation) -> None:
    try:
        advice = consult(advisor, situation_of(escalation), escalation.reason)
    except NoAnswer as error:
        record_problem(advisor, escalation, str(error), may_pass=True)
    except UnusableAnswer as error:  # At temperature 0 it would only say the same again.
        record_problem(advisor, escalation, str(error), may_pass=False)
    else:
        record_advice(advisor, escalation, advice)
