from escalations.models import Escalation


def answer(escalation: Escalation) -> bool:
    """Decide a new escalation by rule, if one fits."""
    return False


def follow_outcome(escalation: Escalation) -> None:
    """The outcome of the escalation's decision has just become known."""
