"""Builders for attempts, rounds and verdicts."""

from escalations.triage import assess, judge
from escalations.triage.types import AttemptInput, EarlierFailure, Limits, Round

BRIEF = {"task": "Reconcile March invoices"}
TRANSIENT = {"message": "503 Service Unavailable", "status_code": 503}
VALIDATION = {"message": "422 Unprocessable Entity: field required: amount", "status_code": 422}
PERMANENT = {"message": "401 Unauthorized: invalid API key", "status_code": 401}
AMBIGUOUS = {"message": "The widget went sideways"}
DEFAULT_LIMITS = Limits()


def report(**fields):
    return AttemptInput(**{"brief": BRIEF, **fields})


def add_to_round(round, report):
    """Return the round with `report` added."""
    assessment = assess(report)
    failure = EarlierFailure(assessment.operation_name, assessment.signature, assessment.headline)
    return Round(round.failures + (failure,) * assessment.failed, round.cost_usd + (report.cost_usd or 0))


def make_round(*reports):
    round = Round()
    for report in reports:
        round = add_to_round(round, report)
    return round


def verdict(*reports, limits=DEFAULT_LIMITS):
    """The verdict on the last report, given the others."""
    *earlier, last = reports
    return judge(last, assess(last), make_round(*earlier), limits)
