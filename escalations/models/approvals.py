from django.db import models

from escalations import clock
from escalations.models.decisions import Action, Via
from escalations.models.escalations import Escalation
from escalations.models.fields import DocumentField, PlainTextField
from escalations.models.queues import User


class Vote(models.Model):
    """One person's approval of the current proposal. One that stops counting is deleted, and its events remain."""

    escalation = models.ForeignKey(Escalation, models.CASCADE, related_name="votes", db_index=False)
    voter = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    voter_name = PlainTextField()  # At the time of the vote.
    via = models.CharField(max_length=10, choices=Via)
    note = PlainTextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)

    # The proposal, which is the same in all of an escalation's votes apart from the voter's message.
    token = models.CharField(max_length=12)
    action = models.CharField(max_length=10, choices=Action)
    content = DocumentField(null=True)  # Includes secrets. Cleared when the escalation closes.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["escalation", "voter"], name="one_vote_per_person")]

    @property
    def message(self) -> str:
        return str(self.content["message"]) if self.content else ""


class ApprovalSnooze(models.Model):
    """One person's snooze of an approval with approvers or a count, whose own `snoozed_until` stays null."""

    escalation = models.ForeignKey(Escalation, models.CASCADE, related_name="snoozes", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    until = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["escalation", "user"], name="one_snooze_per_person")]
