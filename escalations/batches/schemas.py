from datetime import datetime
from typing import Literal

from ninja import Field, Schema

from escalations.cases.schemas import Action, Choice
from escalations.lib.openapi import Problem

BatchState = Literal["trying", "releasing", "done", "stopped"]


class NewBatch(Schema):
    escalation_ids: list[str] = Field(min_length=1, max_length=20_000)
    decision: Choice = Field(description="It takes a `patch`, never a `brief`.")
    canary: int | bool | None = Field(None, description="How many to resubmit first, up to 100. `true` means 3.")


class Batch(Schema):
    id: str
    url: str
    state: BatchState
    action: Action
    stop_reason: str | None = Field(description="`operator`, `canary_failed` or `role_lost`.")
    decided: list[str]
    skipped: list[str]
    remaining: list[str]
    canaries: list[str] = Field(description="Those of `decided` that were tried first.")
    skip_reasons: dict[str, str] = Field(description="A code for each id in `skipped`.")
    created_at: datetime


class BatchEnded(Problem):
    state: BatchState
