"""How pages name a decision where approvals and other escalations are listed together."""

from escalations.models import Kind
from escalations.models.decisions import decision_verb


def either_verb(action: str) -> str:
    """Such as "Aborted or rejected"."""
    return f"{decision_verb(action, Kind.FAILURE)} or {decision_verb(action, Kind.APPROVAL).lower()}"
