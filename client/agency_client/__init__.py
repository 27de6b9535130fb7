"""Report an AI agent's failures to Agency, and get the decision back.

Start with `Agency`, or `AsyncAgency` for asyncio:

    agency = Agency(url, token)
    decision = agency.escalate(brief, error=exc).wait()  # Ask for one decision.
    done = agency.run(brief, work)  # Or let the client retry and escalate.

The framework adapters are in `langgraph`, `openai_agents` and `pydantic_ai`, and the fakes in `testing`.
"""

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
