import base64
import secrets
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse

from escalations.models.decision_templates import DecisionTemplateMixin
from escalations.models.escalations import Escalation, EscalationQuerySet, State, has_run_out
from escalations.models.fields import PlainTextField
from escalations.models.queues import Queue, User


def new_batch_id() -> str:
    return f"bat_{base64.b32encode(secrets.token_bytes(10)).decode().lower()}"


class Skip(models.TextChoices):
    APPROVAL = "approval", "An approval is always decided by itself"
    DECIDED = "decided", "Decided meanwhile"
    WITHDRAWN = "withdrawn", "Withdrawn meanwhile"
    HELD = "being_decided", "Someone was deciding it on its page"
    ACTION = "action_not_allowed", "Its agent doesn’t allow this decision"
    NOT_EDITABLE = "not_editable", "Its agent forbids amending the brief"
    PATCH = "patch_unfit", "The amendment doesn’t fit its brief"
    RESULT = "result_unfit", "The result doesn’t meet its schema"
    HANDOFF = "handoff_unfit", "It can’t be handed off to that agent"


class BatchQuerySet(models.QuerySet["Batch"]):
    def awaiting_author(self, user: User) -> Self:
        return self.filter(author=user, needs_author=True)


class Batch(DecisionTemplateMixin):
    """Lock a batch before its members' tasks. Code that holds a task's lock must not wait for the batch's."""

    class State(models.TextChoices):
        TRYING = "trying"
        RELEASING = "releasing"
        DONE = "done"
        STOPPED = "stopped"

    class Stop(models.TextChoices):
        OPERATOR = "operator"
        CANARY_FAILED = "canary_failed"
        ROLE_LOST = "role_lost"

    public_id = PlainTextField(default=new_batch_id)
    queues = models.ManyToManyField(Queue, related_name="batches")
    size = models.PositiveIntegerField()
    canary_count = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State)
    stop_reason = models.CharField(max_length=20, choices=Stop, blank=True)
    ended_at = models.DateTimeField(null=True)
    ended_by_name = PlainTextField(blank=True)

    # After canaries, the rest go out in growing waves.
    wave_size = models.PositiveIntegerField(default=0)
    wave_left = models.PositiveIntegerField(default=0)
    next_wave_at = models.DateTimeField(null=True)

    # How many canaries had failed when an operator released the rest anyway.
    failures_accepted = models.PositiveIntegerField(default=0)
    silence_told = models.BooleanField(default=False)  # The author was notified of silent canaries.
    # Shows the author a banner on every page until they act or dismiss it.
    needs_author = models.BooleanField(default=False)

    objects = BatchQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["public_id"], name="batch_public_id")]
        indexes = [
            models.Index(fields=["state"], name="batch_by_state"),
            models.Index(fields=["created_at", "id"], name="batch_by_time"),
            models.Index(fields=["author"], condition=Q(needs_author=True), name="batch_needs_author"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.public_id])

    @property
    def is_running(self) -> bool:
        return self.state in (self.State.TRYING, self.State.RELEASING)

    @property
    def stopped_by_canary(self) -> bool:
        """Only such a stop can be undone."""
        return self.stop_reason == self.Stop.CANARY_FAILED


class BatchMemberQuerySet(models.QuerySet["BatchMember"]):
    def remaining(self) -> Self:
        return self.filter(state=BatchMember.State.REMAINING)

    def still_open(self) -> Self:
        return self.remaining().filter(~has_run_out("escalation__"), escalation__state=State.OPEN)

    def decided(self) -> Self:
        return self.filter(state=BatchMember.State.DECIDED)

    def canaries(self) -> Self:
        return self.filter(is_canary=True)

    def escalations(self) -> EscalationQuerySet:
        return Escalation.objects.filter(pk__in=self.values("escalation_id"))


class BatchMember(models.Model):
    class State(models.TextChoices):
        REMAINING = "remaining"
        DECIDED = "decided"
        SKIPPED = "skipped"

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="members", db_index=False)
    escalation = models.ForeignKey(Escalation, models.CASCADE, related_name="batch_members", db_index=False)
    state = models.CharField(max_length=10, choices=State, default=State.REMAINING)
    is_canary = models.BooleanField(default=False)
    skip_reason = models.CharField(max_length=20, choices=Skip, blank=True)
    last_attempt_seen = models.PositiveIntegerField()

    objects = BatchMemberQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["escalation", "batch"], name="once_in_a_batch")]
        indexes = [
            models.Index(fields=["batch", "state", "id"], name="batch_member_by_state"),
            models.Index(fields=["batch"], condition=Q(is_canary=True), name="batch_canaries"),
        ]
