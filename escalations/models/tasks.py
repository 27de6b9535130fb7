from django.db import models
from django.db.models import Q

from escalations import clock
from escalations.models.agents import Agent
from escalations.models.fields import UNCHECKED, DocumentField, PlainTextField
from escalations.models.queues import Queue


class TaskState(models.TextChoices):
    RUNNING = "running"
    ESCALATED = "escalated"
    STOPPED = "stopped"
    COMPLETED = "completed"
    RESOLVED = "resolved"
    ABORTED = "aborted"


class Task(models.Model):
    """Lock this row to write the task's attempts, escalations or decisions."""

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="tasks", **UNCHECKED)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="tasks", **UNCHECKED)
    name = PlainTextField()  # The API's `task_id`.
    goal = PlainTextField()  # One masked line of the latest brief.
    brief_id = PlainTextField(blank=True)
    run_id = PlainTextField(blank=True)
    parent_brief_id = PlainTextField(blank=True)

    state = models.CharField(max_length=10, choices=TaskState, default=TaskState.RUNNING)
    attempt_count = models.PositiveIntegerField(default=0)
    round = models.PositiveIntegerField(default=1)
    round_cost_usd = models.FloatField(default=0)
    first_round = models.PositiveIntegerField(null=True)  # Of the current job. Null until the job is resubmitted.
    # The confidence that the latest go-ahead passes, and the one round in which it does.
    go_ahead_confidence = models.FloatField(null=True)
    go_ahead_round = models.PositiveIntegerField(null=True)
    awaits_outcome = models.BooleanField(default=False)
    # Set once a rule's or a supervisor's resubmit has failed, until the task completes.
    needs_person = models.BooleanField(default=False)
    has_attached = models.BooleanField(null=True)  # A report had an attachment, a link or a trace.
    created_at = models.DateTimeField(default=clock.now)
    updated_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "agent"], name="task_name_in_agent")]
        indexes = [
            models.Index(fields=["queue", "id"], name="task_by_queue"),
            models.Index(fields=["run_id"], condition=Q(run_id__gt=""), name="task_by_run"),
        ]

    @property
    def job(self) -> int:
        """The current job's number, which is that of its first round."""
        return self.first_round or self.round

    @property
    def passed_confidence(self) -> float | None:
        return self.go_ahead_confidence if self.go_ahead_round == self.round else None

    def start_round(self, *, same_job: bool = False) -> None:
        self.first_round = self.job if same_job else None
        self.round += 1
        self.round_cost_usd = 0


class BriefRevision(models.Model):
    """Stored unmasked. Mask it for anyone but its own agent."""

    class Source(models.TextChoices):
        AGENT = "agent"
        DECISION = "decision"

    task = models.ForeignKey(Task, models.PROTECT, related_name="briefs", db_index=False)
    number = models.PositiveIntegerField()
    content = DocumentField()
    digest = models.CharField(max_length=64)
    source = models.CharField(max_length=10, choices=Source)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="brief_number_in_task")]


class Attempt(models.Model):
    task = models.ForeignKey(Task, models.PROTECT, related_name="attempts", db_index=False)
    number = models.PositiveIntegerField()
    round = models.PositiveIntegerField()
    brief = models.ForeignKey(BriefRevision, models.PROTECT, related_name="+", db_index=False)
    # The escalation that it opened or joined.
    escalation = models.ForeignKey(
        "escalations.Escalation", models.PROTECT, null=True, related_name="+", db_index=False
    )
    at = models.DateTimeField(default=clock.now)  # As reported by the agent.
    created_at = models.DateTimeField(default=clock.now)

    result = DocumentField(null=True)  # Unmasked, like a brief. The rest is masked on arrival.
    result_wrapper = models.CharField(max_length=10, null=True)  # noqa: DJ001 Nullable, so SQLite adds it in place.
    error = DocumentField(null=True)
    operation = DocumentField(null=True)
    evidence = DocumentField(null=True)
    extra = DocumentField(null=True)
    confidence = models.FloatField(null=True)
    cost_usd = models.FloatField(null=True)

    failure_type = models.CharField(max_length=12, blank=True)
    failed = models.BooleanField()
    error_class = models.CharField(max_length=12, blank=True)
    fingerprint = models.CharField(max_length=64, blank=True)
    signature = models.CharField(max_length=64, blank=True)
    operation_name = PlainTextField(blank=True)
    headline = PlainTextField(blank=True)

    # Empty for an attempt that came with `POST /escalations`, which skips triage.
    verdict = models.CharField(max_length=30, blank=True)
    verdict_line = models.PositiveSmallIntegerField(null=True)
    verdict_reason = PlainTextField(blank=True)
    retry_delay_seconds = models.PositiveIntegerField(default=0)
    suggestion = PlainTextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="attempt_number_in_task")]
