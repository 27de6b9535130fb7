from escalations.models import Escalation, Event


def start(escalation: Escalation) -> None:
    """The escalation has reached the people."""


def follow(event: Event) -> None:
    """Something happened to an escalation."""
