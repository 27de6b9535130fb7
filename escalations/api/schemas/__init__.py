"""The API's shapes, for OpenAPI. A test holds the real answers to them."""

from escalations.api.schemas.answers import (
    AttemptList,
    Conflict,
    Decision,
    Escalation,
    EscalationDetail,
    EscalationList,
    Inbox,
    Standing,
    Verdict,
)
from escalations.api.schemas.requests import shared_definitions

__all__ = [
    "AttemptList",
    "Conflict",
    "Decision",
    "Escalation",
    "EscalationDetail",
    "EscalationList",
    "Inbox",
    "Standing",
    "Verdict",
    "shared_definitions",
]
