"""The data types sent to and received from the server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, Self, TypedDict, TypeVar

Json = dict[str, Any]
BriefT = TypeVar("BriefT")
EscalationT = TypeVar("EscalationT")

# What a report shows of its circumstances. A repeat after a restart differs in these, and is still the same report.
CONTEXT_FIELDS = ("attachments", "links", "trace_id")
# The fields that only an approval has.
APPROVER_FIELDS = ("approvers", "approvals_required")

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
    """Gives the task to another agent, in a resubmit, or a turn to a team's member. The `payload` is for them."""

    agent: str
    payload: Any = None


@dataclass(frozen=True)
class Finish:
    """A router's answer that ends the team's work with `result`."""

    result: Any = None


@dataclass(frozen=True)
class Turn:
    """A team's finished turn: the name of the member that took it, and its result."""

    agent: str
    result: Any


@dataclass(frozen=True)
class Decision:
    """The decision on an escalation. To make one, use `Decision.resolve`, `Decision.resubmit` or `Decision.abort`.

    Attributes:
        action: "resolve", "resubmit" or "abort".
        message: The decider's message to the agent.
        result: For a resolve, the task's result or the answer to the question.
        brief: For a resubmit, the brief to run next.
        handoff: For a resubmit, the agent that takes over the task, if any.
        patch: For a resubmit that you send, a JSON merge patch to apply to the brief.
        decided_by: Who decided. Set by the server.
        decided_at: When it was decided. Set by the server.
        approved_by: For an approval with approvers or a count, the names of those who approved. Set by the server.
        approvals_missing: How many more must approve, if `decide` only counted a vote. Set by the server.
    """

    action: Action
    message: str | None = None
    result: Any = None
    brief: Any = None
    handoff: Handoff | None = None
    patch: Mapping[str, Any] | None = None
    decided_by: Mapping[str, str] | None = None
    decided_at: datetime | None = None
    _accepts: bool = field(default=False, repr=False)
    approved_by: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    approvals_missing: int = field(default=0, kw_only=True, repr=False)

    @classmethod
    def accept(cls, *, message: str | None = None) -> Self:
        """Make a resolve whose result the server copies from the escalation's first successful attempt."""
        return cls("resolve", message, _accepts=True)

    @classmethod
    def resolve(cls, result: Any = None, *, message: str | None = None) -> Self:
        """Make a decision that ends the task with `result`, or answers the question."""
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
        """Make a decision that runs the task again.

        To change the brief, pass a new `brief` or a JSON merge `patch`. To give the task to another agent, pass
        `handoff`.
        """
        return cls("resubmit", message, brief=brief, patch=patch, handoff=handoff)

    @classmethod
    def abort(cls, message: str) -> Self:
        """Make a decision that stops the task, with `message` as the reason."""
        return cls("abort", message)

    @property
    def approved(self) -> bool:
        """For an approval request, whether the call was approved. A vote that isn't the last is not."""
        return self.action == "resubmit" and not self.approvals_missing

    @property
    def args(self) -> Any:
        """For an approval request, the arguments to make the call with, including any edits. None unless approved."""
        call = self.brief.get("call") if self.approved and isinstance(self.brief, Mapping) else None
        return call.get("args") if isinstance(call, Mapping) else None


@dataclass(frozen=True)
class Verdict(Generic[BriefT, EscalationT]):
    """Triage's verdict on one attempt, as returned by `handle`.

    Attributes:
        action: What to do next: "complete", "continue", "stop", "retry", "retry_with_modification",
            "salvage_and_retry", "skip_operation" or "escalate".
        reason: Why triage chose that action.
        task_id: The task's id.
        attempt: The attempt's number within the task.
        failure_type: How triage classified the attempt's outcome.
        error_class: How triage classified the error, if there was one.
        retry_delay_seconds: How long to wait before retrying.
        modification_suggestion: What to change in the next attempt.
        amended_brief: The brief to retry with.
        salvaged_result: What a partial attempt completed.
        escalation: The escalation to wait on, if the action is "escalate".
        warnings: Warnings about the report, such as fields that were trimmed.
    """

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
    """The outcome of a `run` that succeeded or was resolved.

    Attributes:
        result: What `work` last returned, or the `result` of the decision that resolved the task.
        brief: The latest version of the brief.
        task_id: The task's id.
        decision: The decision that resolved the task, or None if `work` succeeded.
    """

    result: Any
    brief: BriefT
    task_id: str
    decision: Decision | None = None


class ReportFields(TypedDict, total=False):
    """The optional fields of any report, besides its brief, result and error."""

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
    callback_url: str | None
    resume_state: Any
    attachments: Any
    links: Any
    trace_id: str | int | None


class AgentFields(ReportFields, total=False):
    """The additional fields that the framework adapters accept, and send with each approval."""

    approvers: Sequence[str] | None
    approvals_required: int | None


class EscalationFields(AgentFields, total=False):
    """The additional fields that `escalate`, `ask` and `request_approval` accept."""

    key: str | None
    attempts: Sequence[Mapping[str, Any]] | None
    allowed_actions: Sequence[Action] | None
    editable: bool | None
    result_schema: Mapping[str, Any] | None
