"""Reports, and a round that plays them one after another."""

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


def after(round, report):
    """The round once `report` has joined it."""
    assessment = assess(report)
    failure = EarlierFailure(assessment.operation_name, assessment.signature, assessment.headline)
    return Round(round.failures + (failure,) * assessment.failed, round.cost_usd + (report.cost_usd or 0))


def round_of(*reports):
    round = Round()
    for each in reports:
        round = after(round, each)
    return round


def verdict(*reports, limits=DEFAULT_LIMITS):
    """The verdict on the last report, given the others."""
    *earlier, last = reports
    return judge(last, assess(last), round_of(*earlier), limits)
