"""What a click or a submitted modal does."""

from typing import Any

from escalations.models import User
from escalations.models.slack import SlackApp
from escalations.slack.replies import tell


def handle(app: SlackApp, payload: dict[str, Any], user: User) -> dict[str, Any] | None:
    """Act as the linked user, and return the acknowledgement's body."""
    return tell(app, payload, "This button no longer does anything.")
