"""Report an AI agent's failures to Agency, and get the decision back."""

from ._agency import Agency, AsyncAgency
from ._attempt import Attempt, current_attempt
from ._escalation import AsyncEscalation, Escalation
from ._exceptions import (
    Aborted,
    AgencyError,
    Refused,
    Stopped,
    UnknownWorker,
    Unreachable,
    WaitTimeout,
    Withdrawn,
)
from ._tool_calls import close_tool_calls
from ._types import Decision, Done, Handoff, Verdict

__all__ = [
    "Aborted",
    "Agency",
    "AgencyError",
    "AsyncAgency",
    "AsyncEscalation",
    "Attempt",
    "Decision",
    "Done",
    "Escalation",
    "Handoff",
    "Refused",
    "Stopped",
    "UnknownWorker",
    "Unreachable",
    "Verdict",
    "WaitTimeout",
    "Withdrawn",
    "close_tool_calls",
    "current_attempt",
]
