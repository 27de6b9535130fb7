"""The values that go to the server and come back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, Self, TypedDict, TypeVar

Json = dict[str, Any]
BriefT = TypeVar("BriefT")
EscalationT = TypeVar("EscalationT")

Action = Literal["resolve", "resubmit", "abort"]
Severity = Literal["low", "normal", "high", "critical"]
VerdictAction = Literal[
    "complete",
    "continue",
    "stop",
    "retry",
    "retry_with_modification",
    "salvage_and_retry",
    "skip_operation",
    "escalate",
]


@dataclass(frozen=True)
class Handoff:
    """Give the brief to another agent of the queue."""

    agent: str
    payload: Any = None


@dataclass(frozen=True)
class Decision:
    """The answer to an escalation. A supervisor makes one with `resolve`, `resubmit` or `abort`."""

    action: Action
    message: str | None = None
    result: Any = None
    brief: Any = None
    handoff: Handoff | None = None
    patch: Mapping[str, Any] | None = None
    decided_by: Mapping[str, str] | None = None
    decided_at: datetime | None = None

    @classmethod
    def resolve(cls, result: Any = None, *, message: str | None = None) -> Self:
        return cls("resolve", message, result)

    @classmethod
    def resubmit(
        cls,
        brief: Any = None,
        *,
        patch: Mapping[str, Any] | None = None,
        message: str | None = None,
        handoff: Handoff | None = None,
    ) -> Self:
        return cls("resubmit", message, brief=brief, patch=patch, handoff=handoff)

    @classmethod
    def abort(cls, message: str) -> Self:
        return cls("abort", message)

    @property
    def approved(self) -> bool:
        """For an approval: whether the call may be made."""
        return self.action == "resubmit"

    @property
    def args(self) -> Any:
        """For an approval: the arguments to make the call with, edits included. None unless it was approved."""
        call = self.brief.get("call") if self.approved and isinstance(self.brief, Mapping) else None
        return call.get("args") if isinstance(call, Mapping) else None


@dataclass(frozen=True)
class Verdict(Generic[BriefT, EscalationT]):
    """Triage's answer to one attempt."""

    action: VerdictAction
    reason: str
    task_id: str
    attempt: int
    failure_type: str | None
    error_class: str | None
    retry_delay_seconds: float
    modification_suggestion: str | None
    amended_brief: BriefT | None
    salvaged_result: Any
    escalation: EscalationT | None
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Done(Generic[BriefT]):
    """How a run ended."""

    result: Any
    """What `work` last returned, or the result of the resolve."""
    brief: BriefT
    task_id: str
    decision: Decision | None = None
    """The resolve, when one ended the run."""


class ReportFields(TypedDict, total=False):
    """What any report may carry beside its brief, result and error."""

    task_id: str | int | None
    operation: str | Mapping[str, Any] | None
    evidence: Mapping[str, bool] | None
    confidence: float | None
    cost_usd: float | None
    transcript: Any
    severity: Severity | None
    labels: Mapping[str, str] | None
    summary: str | None
    timeout_seconds: float | None
    on_timeout: Decision | Mapping[str, Any] | None


class EscalationFields(ReportFields, total=False):
    """What a direct request for a decision may carry too."""

    key: str | None
    attempts: Sequence[Mapping[str, Any]] | None
    allowed_actions: Sequence[Action] | None
    editable: bool | None
    result_schema: Mapping[str, Any] | None
