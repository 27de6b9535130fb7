"""The core models. Import a feature's own models from its module."""

# ruff: noqa: F401
# mypy: implicit-reexport
from escalations.models import (
    advisor,
    approvals,
    attachments,
    audit,
    batches,
    callbacks,
    continuations,
    insights,
    logins,
    oncall,
    outages,
    reminders,
    retention,
    rules,
    runs,
    search,
    slack,
    sso,
    submissions,
)
from escalations.models.agents import Agent, Token
from escalations.models.decisions import Action, Decision, Via
from escalations.models.escalations import Escalation, EscalationQuerySet, FollowUp, Kind, Outcome, Severity, State
from escalations.models.events import Actor, Event
from escalations.models.heartbeats import Heartbeat
from escalations.models.holds import Hold
from escalations.models.idempotency import IdempotencyRecord
from escalations.models.queues import Membership, Queue, Role, User
from escalations.models.tasks import Attempt, BriefRevision, Task, TaskState
from escalations.models.transcripts import Transcript
