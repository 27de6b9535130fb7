"""Asks each queue's model about its open failures, one at a time."""

import logging
from threading import Thread

from django.db import connection

from escalations.advisor.actions import record_advice, record_problem, take_lease
from escalations.advisor.completions import NoAnswer, ask_model
from escalations.advisor.queries import build_state, free_advisors, next_to_advise
from escalations.models import Escalation
from escalations.models.advisor import Advisor
from escalations.triage.advice import UnusableAnswer

logger = logging.getLogger(__name__)


def advise_all() -> None:
    """Start a thread per queue that has work, so that an unresponsive endpoint delays no other."""
    for advisor in free_advisors():
        if escalation := _take_next(advisor):
            # A daemon, so that a slow model doesn't delay a shutdown. Its lease expires, and the call is repeated.
            Thread(target=_work_through, args=(advisor, escalation), name=f"advisor-{advisor.pk}", daemon=True).start()


def _take_next(advisor: Advisor) -> Escalation | None:
    escalation = next_to_advise(advisor.queue)
    return escalation if escalation and take_lease(advisor) else None


def _work_through(advisor: Advisor, first: Escalation) -> None:
    """Go on until the queue needs no more advice, or its advisor backs off or is turned off."""
    try:
        _advise(advisor, first)
        while (current := free_advisors().filter(pk=advisor.pk).first()) and (escalation := _take_next(current)):
            _advise(current, escalation)
    except Exception:
        logger.exception("The advisor of queue %s stopped. It goes on when its lease expires.", advisor.queue.name)
    finally:
        connection.close()


def _advise(advisor: Advisor, escalation: Escalation) -> None:
    try:
        advice = ask_model(advisor, build_state(escalation), escalation.reason)
    except NoAnswer as error:
        record_problem(advisor, escalation, str(error), retryable=True)
    except UnusableAnswer as error:  # The call was paid for, and a retry would probably end the same way.
        record_problem(advisor, escalation, str(error), retryable=False)
    else:
        record_advice(advisor, escalation, advice)
