"""The plain form of each body. The readers in `escalations.reports` accept more."""

from datetime import datetime
from typing import Any, Literal

from ninja import Field, Schema
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from escalations.api.schemas.answers import Action, Handoff, Object, Problem

_REFERENCE = "#/components/schemas/{model}"
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string", "maxLength": 1000},
    "description": "A repeat with the same key makes nothing new, and gets the first answer.",
}
_bodies: list[type[BaseModel]] = [Problem]


def takes(body: type[BaseModel] | None) -> dict[str, Any]:
    """Describes a POST that reads its own body."""
    if body is None:
        return {"parameters": [_IDEMPOTENCY_KEY]}
    _bodies.append(body)
    content = {"application/json": {"schema": {"$ref": _REFERENCE.format(model=body.__name__)}}}
    return {"parameters": [_IDEMPOTENCY_KEY], "requestBody": {"required": True, "content": content}}


def shared_definitions() -> dict[str, Any]:
    _, schema = models_json_schema([(body, "validation") for body in _bodies], ref_template=_REFERENCE)
    return dict(schema["$defs"])


class Error(Schema):
    message: str | None = None
    type: str | None = None
    status_code: int | None = None
    code: str | int | None = None
    retry_after_seconds: float | None = None
    traceback: str | None = None
    phase: Literal["api", "tool", "local", "shutdown"] | None = None


class Operation(Schema):
    name: str | None = None
    args: Any = None
    effect: Literal["read", "write", "destructive"] = "read"
    idempotent: bool = False
    has_alternative: bool = False


class Evidence(Schema):
    tests: bool | None = None
    artifacts: bool | None = None
    review: bool | None = None


class Try(Schema):
    result: Object | None = Field(None, description="Any object. Triage reads `status`, `blockers` and a few more.")
    error: Error | str | None = None
    operation: Operation | str | None = None
    cost_usd: float | None = Field(None, ge=0)


class EarlierAttempt(Try):
    at: datetime | None = None


class Fallback(Schema):
    action: Literal["abort", "resolve"] = "abort"
    message: str | None = None
    result: Any = None


class Report(Try):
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
    severity: Literal["low", "normal", "high", "critical"] = "normal"
    labels: dict[str, str] | None = None
    summary: str | None = Field(None, description="The agent's words for the operator.")
    timeout_seconds: float | None = Field(None, gt=0)
    on_timeout: Fallback | None = None


class EscalationReport(Report):
    attempts: list[EarlierAttempt] | None = Field(None, max_length=500, description="Earlier tries, oldest first.")
    kind: Literal["failure", "question", "approval"] = "failure"
    question: str | None = None
    allowed_actions: list[Action] | None = Field(None, description="Abort is always allowed.")
    editable: bool = True
    result_schema: Object | None = Field(None, description="A JSON Schema that a resolve's `result` must meet.")


class Choice(Schema):
    model_config = {"json_schema_extra": {"examples": [{"action": "resubmit", "patch": {"task": "Try the mirror"}}]}}

    action: Action
    message: str | None = Field(None, description="For the agent. An abort needs one.")
    note: str | None = Field(None, description="For people. It never goes to the agent.")
    result: Any = Field(None, description="With a resolve.")
    brief: Object | None = Field(None, description="With a resubmit: the whole new brief.")
    patch: Object | None = Field(None, description="With a resubmit, in place of `brief`: a JSON merge patch.")
    handoff: Handoff | None = None


class ListFilters(Schema):
    q: str = Field("", description="Words to search for.")
    state: str = Field("", description="`open`, `decided` or `withdrawn`.")
    task_id: str = ""
    agent: str = ""
    queue: str = ""
    kind: str = Field("", description="`failure`, `question` or `approval`.")
    incident: str = Field("", description="An incident's id.")
    action: str = Field("", description="`resolve`, `resubmit` or `abort`.")
    decided_by: str = Field("", description="A name.")
    decided_by_type: str = Field("", description="`operator`, `supervisor`, `rule` or `deadline`.")
    via: str = Field("", description="`page`, `api`, `batch`, `rule` or `deadline`.")
    outcome: str = Field("", description="`pending`, `worked` or `failed`.")
    reason: str = Field("", description="Why triage escalated it, or `requested`.")
    error_class: str = ""
    fingerprint: str = ""
    severity: str = Field("", description="`low`, `normal`, `high` or `critical`.")
    since: str = Field("", description="A time, or a date in UTC.")
    until: str = Field("", description="A time, or a date in UTC, which is included.")
