from django.core.exceptions import PermissionDenied

from escalations.models import Escalation


class NotApprover(PermissionDenied):
    """The person may reject this approval, but not approve or answer it."""


class StaleProposal(Exception):
    """A vote isn't for the proposal that is now being voted on."""

    def __init__(self, escalation: Escalation, message: str = "") -> None:
        super().__init__(message or "What is being approved has changed since it was shown to you. Look at it again.")
        self.escalation = escalation
