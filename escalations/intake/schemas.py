"""The OpenAPI schemas. `intake.parsing` takes the known fields from here, but accepts looser values."""

from datetime import datetime
from typing import Any, Literal

from ninja import Field, Schema

from escalations.approvals.parsing import MAX_APPROVERS
from escalations.attachments.parsing import MAX_ITEMS
from escalations.cases.schemas import Action, Escalation
from escalations.lib.openapi import Object
from escalations.triage.types import VerdictAction

MAX_ATTEMPTS = 500
MAX_DEPENDENCY = 200
Phase = Literal["api", "tool", "local", "shutdown"]
Effect = Literal["read", "write", "destructive"]
ResultWrapper = Literal["status", "value"]


class Inbox(Schema):
    items: list[Escalation]


class Verdict(Schema):
    action: VerdictAction
    task_id: str
    attempt: int = Field(description="This attempt's number in its task, from 1.")
    failure_type: str | None
    error_class: str | None
    line: int = Field(description="The line of the verdict table that fitted.")
    reason: str
    retry_delay_seconds: int
    modification_suggestion: str | None
    amended_brief: Object | None
    salvaged_result: Any
    escalation: Escalation | None
    warnings: list[str]


class Error(Schema):
    message: str | None = None
    type: str | None = None
    status_code: int | None = None
    code: str | int | None = None
    retry_after_seconds: float | None = None
    traceback: str | None = None
    phase: Phase | None = None


class Operation(Schema):
    name: str | None = None
    args: Any = None
    effect: Effect = "read"
    idempotent: bool = False
    has_alternative: bool = False
    dependency: str | None = Field(
        None,
        description="What the operation calls, such as `api.openai.com`. Outages are grouped by it. "
        f"A URL is reduced to its host. Up to {MAX_DEPENDENCY} characters.",
    )


class Evidence(Schema):
    tests: bool | None = None
    artifacts: bool | None = None
    review: bool | None = None


class NewLink(Schema):
    title: str | None = None
    url: str = Field(description="An http or https URL. Its secrets are masked, and Agency never fetches it.")


class NewAttachment(Schema):
    name: str | None = None
    text: str | None = Field(None, description="Its secrets are masked.")
    base64: str | None = Field(None, description="In place of `text`: any bytes, or a data URL. Text is still masked.")
    content_type: str | None = Field(None, description="A label. The bytes decide what is a picture or text.")


class AttemptFields(Schema):
    result: Object | None = Field(None, description="Any object. Triage reads `status`, `blockers` and a few more.")
    error: Error | str | None = None
    operation: Operation | str | None = None
    cost_usd: float | None = Field(None, ge=0)
    attachments: list[NewAttachment] | None = Field(None, description=f"Up to {MAX_ITEMS} in a report.")
    links: list[NewLink | str] | None = Field(None, description=f"Up to {MAX_ITEMS} in a report.")
    trace_id: str | None = Field(None, description="The OpenTelemetry trace, as 32 hex digits or a `traceparent`.")


class EarlierAttempt(AttemptFields):
    evidence: Evidence | None = None
    confidence: float | None = Field(None, ge=0, le=1)
    at: datetime | None = None


class Fallback(Schema):
    action: Literal["abort", "resolve"] = "abort"
    message: str | None = None
    result: Any = None


class Report(AttemptFields):
    model_config = {
        "json_schema_extra": {
            "examples": [
                {"task_id": "ledger", "brief": {"task": "Sync the ledger"}, "error": "503 Service Unavailable"}
            ]
        }
    }

    task_id: str | int | None = Field(None, description="Up to 200 characters. By default `brief.brief_id`.")
    brief: Object | str = Field(description="What the task asks for. It needs a `task` or a `goal`.")
    evidence: Evidence | None = None
    confidence: float | None = Field(None, ge=0, le=1)
    transcript: Any = Field(None, description="Messages, as the agent's framework writes them.")
    result_wrapper: ResultWrapper | None = Field(
        None, description="`status` if the client added `result.status`; `value` if the work returned `result.value`."
    )
    resumed_round: int | None = Field(None, description="The `round` from `POST /tasks/resume` before this attempt.")
    resume_state: Any = Field(None, description="Any JSON. `POST /tasks/resume` returns the task's latest.")
    callback_url: str | None = Field(
        None, description="Gets a signed POST when the escalation that this report opens or joins is closed."
    )
    severity: Literal["low", "normal", "high", "critical"] = "normal"
    labels: dict[str, str] | None = None
    summary: str | None = Field(None, description="The agent's words for the operator.")
    timeout_seconds: float | None = Field(None, gt=0)
    on_timeout: Fallback | None = None


class EscalationReport(Report):
    attempts: list[EarlierAttempt] | None = Field(
        None, max_length=MAX_ATTEMPTS, description="Earlier attempts, oldest first."
    )
    kind: Literal["failure", "question", "approval"] = "failure"
    question: str | None = None
    allowed_actions: list[Action] | None = Field(None, description="Abort is always allowed.")
    editable: bool = True
    result_schema: Object | None = Field(None, description="A JSON Schema that a resolve's `result` must meet.")
    approvers: list[str] | None = Field(None, description="On an approval: the user names who may approve it.")
    approvals_required: int = Field(1, ge=1, le=MAX_APPROVERS, description="On an approval: how many must approve.")
