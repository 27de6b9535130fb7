"""What `work` can learn about, and add to, the attempt that it is making."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ._types import Json, ReportFields


@dataclass
class Attempt:
    task_id: str
    brief: Json
    """The whole brief as JSON, with any keys that the caller's own type has no field for."""
    message: str | None = None
    """The words of whoever resubmitted the task."""
    suggestion: str | None = None
    """What triage says to change this time."""
    salvaged: Any = None
    """What earlier, partial attempts completed."""
    payload: Any = None
    """What came with a handoff."""
    report: ReportFields = field(default_factory=lambda: ReportFields())
    """Fields for this attempt's report, which `work` may set: `operation`, `cost_usd`, `transcript` and so on."""
    _interruption: Json | None = field(default=None, init=False, repr=False)


CURRENT: ContextVar[Attempt | None] = ContextVar("agency_attempt", default=None)


def current_attempt() -> Attempt:
    """The attempt that `run` is making in this thread or task."""
    if (attempt := CURRENT.get()) is None:
        raise RuntimeError(
            "No attempt is running here: this works only inside the `work` that `run` calls. "
            "In a loop of your own, check in with `handle(brief, confidence=…)`."
        )
    return attempt
