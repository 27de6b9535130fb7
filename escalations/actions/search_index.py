from escalations.models import Event


def follow(event: Event) -> None:
    """Something happened to an escalation."""
