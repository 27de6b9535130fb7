import base64
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse

from escalations import clock
from escalations.lib.json import codec
from escalations.models.agents import Agent
from escalations.models.fields import UNCHECKED, DocumentField, PlainTextField
from escalations.models.incident_ids import incident_id, incident_key, parse_incident_id, parse_outage_key
from escalations.models.presence import Presence
from escalations.models.queues import Queue, User
from escalations.models.tasks import BriefRevision, Task, TaskState

# How long an agent has to fetch a person's decision before they are told.
FETCH_GRACE = timedelta(minutes=15)
_CASE_LIST_COLUMNS = [
    "queue",
    "fingerprint",
    "outage",
    "waiting_on",
    "severity",
    "created_at",
    "deadline_at",
    "held_until",
    "snoozed_until",
    "claim_expires_at",
    "claimed_by",
    "assigned_to",
    "agent",
    "kind",
    "reason",
    "state",
    "id",
]


class State(models.TextChoices):
    OPEN = "open"
    DECIDED = "decided"
    WITHDRAWN = "withdrawn"


class Kind(models.TextChoices):
    FAILURE = "failure"
    QUESTION = "question"
    APPROVAL = "approval"


class Severity(models.IntegerChoices):
    LOW = 1, "low"
    NORMAL = 2, "normal"
    HIGH = 3, "high"
    CRITICAL = 4, "critical"


class Outcome(models.TextChoices):
    PENDING = "pending", "not known yet"
    WORKED = "worked", "worked"
    FAILED = "failed", "failed again"


def new_public_id() -> str:
    return f"esc_{base64.b32encode(secrets.token_bytes(10)).decode().lower()}"


_OPEN = Q(state=State.OPEN)
_UNFETCHED = Q(state=State.DECIDED, fetched_at=None)


def with_fingerprint(value: str) -> list[Q]:
    """The two ways to have this fingerprint. A new value never equals an old one."""
    return [Q(fingerprint=value), Q(old_fingerprint=value)]


def _open_with(column: str) -> Q:
    return _OPEN & Q(**{f"{column}__isnull": False})


def has_run_out(prefix: str = "") -> Q:
    """Its deadline has passed, or its hold is due."""
    now = clock.now()
    return Q(**{f"{prefix}deadline_at__lte": now}) | Q(**{f"{prefix}held_until__lte": now})


class EscalationQuerySet(models.QuerySet["Escalation"]):
    def open(self) -> Self:
        """Those that can still be decided. An overdue one can't, even before its deadline or hold is applied."""
        return self.filter(_OPEN, ~has_run_out())

    def open_or_overdue(self) -> Self:
        """Those that are stored as open."""
        return self.filter(_OPEN)

    def overdue(self) -> Self:
        return self.filter(_OPEN, has_run_out())

    def due(self, timer: str) -> Self:
        """Those that are stored as open although this timer has run out. Each timer has an index."""
        return self.filter(_OPEN, **{f"{timer}__lte": clock.now()})

    def unfetched(self) -> Self:
        """Those with a decision that their agent hasn't fetched."""
        return self.filter(_UNFETCHED)

    def supervised(self) -> Self:
        """Those in any supervisor's inbox."""
        return self.open().filter(waiting_on_until__isnull=False, held_until=None)

    def in_inbox(self, supervisor: Agent) -> Self:
        return self.supervised().filter(waiting_on=supervisor)

    def in_incident(self, incident_id: str) -> Self:
        """The incident's members, open or closed. A malformed id matches nothing."""
        incident = parse_incident_id(incident_id)
        if incident is None:
            return self.none()
        if outage_id := parse_outage_key(incident.key):
            return self.filter(queue_id=incident.queue_id, outage=outage_id)
        return self.filter(queue_id=incident.queue_id, fingerprint=incident.key, outage=None)

    def any_of(self, conditions: list[Q]) -> Self:
        return self.filter(reduce(or_, conditions))

    def latest_ids(self, conditions: list[Q], limit: int, states: Sequence[str] = State.values) -> list[int]:
        """The latest that meet any condition on a fingerprint.

        Each condition and state is a query, which an index has in order. One query would sort every match.
        """
        latest = self.order_by("-pk").values_list("pk", flat=True)
        parts = (latest.filter(condition, state=state) for condition in conditions for state in states)
        return sorted({pk for part in parts for pk in part[:limit]}, reverse=True)[:limit]

    def for_list(self) -> Self:
        """Load what a list shows, and defer the columns that can be megabytes long."""
        return self.select_related("queue", "agent", "task", "decision").defer(
            "result_schema", "on_timeout", "extra", "queue__error_lines", "decision__result", "decision__handoff"
        )


class Escalation(models.Model):
    """A request for a decision."""

    public_id = PlainTextField(default=new_public_id)
    queue = models.ForeignKey(Queue, models.PROTECT, related_name="escalations", **UNCHECKED)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="escalations", **UNCHECKED)
    task = models.ForeignKey(Task, models.PROTECT, related_name="escalations")
    created_at = models.DateTimeField(default=clock.now)

    # What it asks. None of this ever changes.
    kind = models.CharField(max_length=10, choices=Kind)
    brief = models.ForeignKey(BriefRevision, models.PROTECT, related_name="+", db_index=False)
    question = PlainTextField(blank=True)
    allowed_actions = DocumentField()
    editable = models.BooleanField(default=True)
    result_schema = DocumentField(null=True)
    deadline_at = models.DateTimeField(null=True)
    on_timeout = DocumentField(null=True)

    # Who may approve. The count is null if any one operator may. Only an admin changes these, if they can't be met.
    approvals_required = models.PositiveSmallIntegerField(null=True)
    approver_ids = DocumentField(null=True)  # Null if any operator may approve.

    reason = models.CharField(max_length=30)
    summary = PlainTextField()  # The agent's, or else one line from triage.
    explanation = PlainTextField(blank=True)  # A few lines from triage.
    facts = DocumentField(null=True)  # The same as data, for pages: see `triage.types.Summary`.
    labels = models.JSONField(default=dict)
    extra = DocumentField(null=True)
    error_class = models.CharField(max_length=12, blank=True)
    fingerprint = models.CharField(max_length=64, blank=True)
    # By `triage.old_fingerprint`. Null without an error, or if `fingerprint` is itself such a value.
    old_fingerprint = models.CharField(max_length=64, null=True)  # noqa: DJ001
    severity = models.PositiveSmallIntegerField(choices=Severity, default=Severity.NORMAL)

    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    closed_at = models.DateTimeField(null=True)
    held_until = models.DateTimeField(null=True)  # When its held decision becomes final. Never after the deadline.
    call_edited = models.BooleanField(null=True)  # Set when an approval is approved. It outlasts erasure.
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True)
    outcome_at = models.DateTimeField(null=True)

    # The supervisor that has it, and until when. Null when people have it.
    waiting_on = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+", db_index=False)
    waiting_on_until = models.DateTimeField(null=True)

    # The outage that holds it, or held it when it closed.
    outage = models.ForeignKey("escalations.Outage", models.PROTECT, null=True, related_name="+", **UNCHECKED)
    quiet_until = models.DateTimeField(null=True)  # Set if an outage could hold it. It pages nobody before this.

    claimed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    claim_expires_at = models.DateTimeField(null=True)
    claimed_severity = models.PositiveSmallIntegerField(choices=Severity, null=True)  # A higher one pages again.
    first_claimed_at = models.DateTimeField(null=True)
    assigned_to = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    snoozed_until = models.DateTimeField(null=True)

    last_waited_at = models.DateTimeField(null=True)
    waiting_until = models.DateTimeField(null=True)  # When the agent's latest poll ends.
    fetched_at = models.DateTimeField(null=True)
    remind_at = models.DateTimeField(null=True)  # When to tell the decider that it is unfetched. A fetch clears it.
    parked_at = models.DateTimeField(null=True)  # When its agent last said that it would come back for the decision.
    has_callback = models.BooleanField(null=True)  # A report gave a `callback_url`. It then has `parked_at` too.
    resumed_at = models.DateTimeField(null=True)  # When a run first found it. From then on, only a take collects it.
    binds_run = models.BooleanField(null=True)  # Set by a decision. Null for one that release 1.0.0 stored.

    objects = EscalationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["public_id"], name="escalation_public_id"),
            models.UniqueConstraint(
                fields=["task"], condition=_OPEN & Q(kind=Kind.FAILURE), name="one_open_failure_per_task"
            ),
            models.CheckConstraint(
                condition=(_OPEN & Q(closed_at=None)) | (~_OPEN & Q(closed_at__isnull=False)),
                name="escalation_is_open_until_closed",
            ),
        ]
        indexes = [
            models.Index(fields=["queue", "created_at", "id"], name="escalation_by_queue"),
            models.Index(fields=["agent", "created_at", "id"], name="escalation_by_agent"),
            models.Index(
                fields=["queue", "created_at", "id"], condition=Q(kind=Kind.APPROVAL), name="approval_by_queue"
            ),
            models.Index(fields=["queue", "-severity", "created_at"], condition=_OPEN, name="escalation_open"),
            # Covers the case list's grouping and counts, so that it reads only the rows that it shows.
            models.Index(fields=_CASE_LIST_COLUMNS, condition=_OPEN, name="escalation_desk"),
            models.Index(fields=["fingerprint", "queue", "state", "id"], name="escalation_by_fingerprint"),
            models.Index(
                fields=["old_fingerprint", "queue", "state", "id"],
                condition=Q(old_fingerprint__isnull=False),
                name="escalation_by_old_fingerprint",
            ),
            models.Index(fields=["queue", "closed_at"], condition=Q(closed_at__isnull=False), name="escalation_closed"),
            models.Index(
                fields=["waiting_on", "-severity", "created_at", "id"],
                # With `waiting_on` here, SQLite would use it for an agent's list too, and sort all the agent's rows.
                condition=_open_with("waiting_on_until"),
                name="escalation_inbox",
            ),
            # By queue, so that one queue's backlog costs the others nothing.
            *(
                models.Index(fields=["queue", timer], condition=_open_with(timer), name=f"due_{timer}")
                for timer in ("deadline_at", "held_until")
            ),
            *(
                models.Index(fields=[timer], condition=_open_with(timer), name=f"due_{timer}")
                for timer in ("waiting_on_until", "claim_expires_at", "snoozed_until")
            ),
            *(
                models.Index(fields=[owner, "created_at", "id"], condition=_UNFETCHED, name=f"unfetched_by_{owner}")
                for owner in ("queue", "agent")
            ),
            models.Index(fields=["remind_at"], condition=Q(remind_at__isnull=False), name="due_remind_at"),
            models.Index(fields=["outage", "state"], condition=Q(outage__isnull=False), name="escalation_by_outage"),
            models.Index(fields=["outage", "severity"], condition=_open_with("outage"), name="escalation_held"),
        ]

    def __str__(self) -> str:
        return self.public_id

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.public_id])

    @property
    def title(self) -> str:
        """The first half of triage's summary. An agent's own summary stays whole."""
        return (self.facts or {}).get("title") or self.summary

    @property
    def incident_key(self) -> str:
        return incident_key(self.fingerprint, self.outage_id)

    @property
    def incident_id(self) -> str:
        return incident_id(self.queue_id, self.incident_key)

    @property
    def fingerprints(self) -> list[str]:
        return [value for value in (self.fingerprint, self.old_fingerprint) if value]

    @property
    def has_old_fingerprint(self) -> bool:
        """Whether `fingerprint` is an old value, because an earlier version stored it."""
        return bool(self.fingerprint) and self.old_fingerprint is None

    def same_error(self) -> list[Q]:
        """The ways to share its error. Old values are compared only where one of the two cases has no new one."""
        if self.has_old_fingerprint:
            return with_fingerprint(self.fingerprint)
        return [Q(fingerprint=value) for value in self.fingerprints or [""]]

    @property
    def error_incident_id(self) -> str:
        """The incident of the failures with its error that no outage holds."""
        return incident_id(self.queue_id, self.fingerprint)

    @property
    def is_open(self) -> bool:
        return self.state == State.OPEN

    @property
    def closes_at(self) -> datetime | None:
        """When its held decision, or else its deadline, will close it."""
        return self.held_until or self.deadline_at

    @property
    def is_overdue(self) -> bool:
        return self.is_open and self.closes_at is not None and self.closes_at <= clock.now()

    @property
    def is_claimed(self) -> bool:
        return self.is_open and self.claim_expires_at is not None and self.claim_expires_at > clock.now()

    @property
    def is_unfetched(self) -> bool:
        return self.state == State.DECIDED and self.fetched_at is None

    @property
    def presence(self) -> Presence | None:
        """None once there is nothing to wait for: it is withdrawn, the decision is fetched, or the task has gone on."""
        if self.is_open or (self.is_unfetched and not self._task_went_on()):
            return Presence.of(self.waiting_until, self.last_waited_at, self.parked_at, self.has_callback)
        return None

    @property
    def callback_status(self) -> str:
        """`delivered` if any of its callbacks was, or else `failed` or `failing`, or else ""."""
        if self.is_open or not self.has_callback:
            return ""
        types = set(self.events.filter(type__startswith="callback.").values_list("type", flat=True))
        return next((status for status in ("delivered", "failed", "failing") if f"callback.{status}" in types), "")

    def _task_went_on(self) -> bool:
        if self.outcome:
            return self.outcome != Outcome.PENDING
        return self.kind == Kind.FAILURE and self.task.state != TaskState.ABORTED  # An abort has no outcome.


class FollowUp(models.Model):
    """What a failure asks after a later report changed its brief or question. Pages show and amend the latest."""

    escalation = models.ForeignKey(Escalation, models.PROTECT, related_name="follow_ups")
    brief = models.ForeignKey(BriefRevision, models.PROTECT, related_name="+", db_index=False)
    question = PlainTextField(blank=True)  # Carried over if the report had none.
    created_at = models.DateTimeField(default=clock.now)

    def digest(self) -> str:
        return codec.digest([self.brief.content, self.question])


class Comment(models.Model):
    escalation = models.ForeignKey(Escalation, models.PROTECT, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    text = PlainTextField()
    created_at = models.DateTimeField(default=clock.now)
