from datetime import datetime
from typing import Any, Literal

from ninja import Field, Schema

from escalations.lib.openapi import Object, Problem
from escalations.triage.types import VerdictAction

Action = Literal["resolve", "resubmit", "abort"]
State = Literal["open", "decided", "withdrawn"]


class DecidedBy(Schema):
    type: str = Field(description="`operator`, `supervisor`, `rule`, `outage` or `deadline`.")
    name: str


class Handoff(Schema):
    agent: str = Field(description="Another agent of the queue, which gets the brief and the payload.")
    payload: Any = None


class DecisionHeading(Schema):
    action: Action
    message: str | None
    decided_by: DecidedBy
    decided_at: datetime


class Vote(Schema):
    name: str = Field(description="The voter's user name at the time.")
    via: str = Field(description="`page`, `api` or `slack`.")
    at: datetime


class Decision(DecisionHeading):
    result: Any = Field(description="With a resolve.")
    brief: Object | None = Field(description="With a resubmit: the whole new brief.")
    handoff: Handoff | None
    note: str | None = Field(None, description="Returned to people only.")
    approved_by: list[Vote] | None = Field(None, description="Only if the approval had approvers or a count.")


class PendingDecision(Decision):
    decided_at: None  # type: ignore[assignment]
    state: Literal["open"]
    approvals_missing: int
    proposal: str = Field(description="The id of the proposal that is being voted on.")
    warnings: list[str]


class Proposal(Schema):
    id: str = Field(description="Send it as a decision's `proposal`.")
    action: Action
    message: str | None = Field(description="The voters' messages so far, as the agent would get them.")
    result: Any
    brief: Object | None


class Approval(Schema):
    approvers: list[str] | None = Field(description="Null if any operator may approve.")
    approvals_required: int
    approvals_missing: int | None = Field(description="Null once it is closed.")
    can_be_met: bool | None = Field(description="Null once it is closed.")
    votes: list[Vote]
    proposal: Proposal | None = Field(description="What is being voted on, masked. Null for an agent, or once closed.")


class Standing(Schema):
    state: State
    decision: Decision | None


class Conflict(Problem, Standing):
    pass


class EscalationHeading(Schema):
    id: str
    url: str = Field(description="Its page.")
    state: State
    task_id: str
    agent: str
    queue: str
    kind: str = Field(description="`failure`, `question` or `approval`.")
    reason: str = Field(description="Why triage escalated it, or `requested`.")
    severity: str
    summary: str
    question: str | None
    labels: dict[str, str]
    error_class: str | None
    fingerprint: str | None
    allowed_actions: list[Action]
    editable: bool
    attempt_count: int = Field(description="How many attempts its task has.")
    deadline_at: datetime | None
    created_at: datetime
    last_waited_at: datetime | None
    parked_at: datetime | None = Field(description="When its agent last said that it would come back for the decision.")
    fetched_at: datetime | None = Field(description="When its agent first got the decision.")
    outcome: str | None = Field(description="`pending`, `worked` or `failed`.")


class FollowUp(Schema):
    question: str | None
    brief: Object


class Link(Schema):
    title: str | None
    url: str


class Attachment(Schema):
    name: str
    content_type: str
    size: int = Field(description="In bytes, after redaction.")
    url: str = Field(description="Returns its bytes, to the same token.")


class Claim(Schema):
    user: str
    until: datetime


class Escalation(EscalationHeading):
    explanation: str = Field(description="The server's explanation, in a few lines.")
    brief: Object
    result_schema: Object | bool | None
    extra: Object = Field(description="The report's unknown fields.")
    decision: Decision | None
    follow_up: FollowUp | None = Field(description="The later report that the decision answered, if not the first.")
    approval: Approval | None = Field(description="Null unless it is an approval with approvers or a count.")
    attachments: list[Attachment] = Field(description="The latest of its reports, and of the attempts that led to it.")
    attachments_omitted: int = Field(description="How many earlier ones aren't listed.")
    links: list[Link]
    links_omitted: int
    trace_id: str | None = Field(description="The latest.")
    trace_url: str | None = Field(description="Null unless the queue has a template for it.")
    claim: Claim | None = Field(None, description="For people only, like the next two. All are null once it closes.")
    assigned_to: str | None = None
    snoozed_until: datetime | None = None
    warnings: list[str]


class ListedEscalation(EscalationHeading):
    decision: DecisionHeading | None


class EscalationList(Schema):
    items: list[ListedEscalation]
    next_cursor: str | None
    warnings: list[str] = Field(description="Names each unknown query parameter.")


class PastVerdict(Schema):
    action: VerdictAction
    line: int
    reason: str


class Attempt(Schema):
    number: int
    round: int
    at: datetime
    result: Object | None
    error: Object | None
    operation: Object | None
    evidence: dict[str, bool] | None
    confidence: float | None
    cost_usd: float | None
    failure_type: str | None
    error_class: str | None
    fingerprint: str | None
    verdict: PastVerdict | None
    extra: Object


class AttemptList(Schema):
    items: list[Attempt]
    earlier_attempts_url: str | None


class EscalationDetail(Escalation):
    attempts: list[Attempt]
    earlier_attempts_url: str | None


class Choice(Schema):  # A `DecisionInput`. OpenAPI schemas keep their released names.
    model_config = {"json_schema_extra": {"examples": [{"action": "resubmit", "patch": {"task": "Try the mirror"}}]}}

    action: Action
    message: str | None = Field(None, description="For the agent. An abort needs one.")
    note: str | None = Field(None, description="For people. It never goes to the agent.")
    result: Any = Field(None, description="With a resolve.")
    accept: bool | None = Field(None, description="With a resolve, in place of `result`: use a successful attempt's.")
    attempt: int | None = Field(None, description="With `accept`: its number. By default, the first that succeeded.")
    brief: Object | None = Field(None, description="With a resubmit: the whole new brief.")
    patch: Object | None = Field(None, description="With a resubmit, in place of `brief`: a JSON merge patch.")
    handoff: Handoff | None = None


class CaseChoice(Choice):
    proposal: str | None = Field(None, description="For an approval: the `approval.proposal.id` that you read.")
