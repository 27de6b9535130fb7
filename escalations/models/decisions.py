from django.db import models
from django.db.models import Q

from escalations import clock
from escalations.lib.json import codec
from escalations.models.escalations import Escalation, FollowUp, Kind
from escalations.models.fields import DocumentField, PlainTextField
from escalations.models.tasks import BriefRevision


class Action(models.TextChoices):
    RESOLVE = "resolve"
    RESUBMIT = "resubmit"
    ABORT = "abort"


# For a failure or a question, and for an approval.
_VERBS: dict[str, tuple[str, str]] = {
    Action.RESOLVE: ("Resolved", "Answered"),
    Action.RESUBMIT: ("Resubmitted", "Approved"),
    Action.ABORT: ("Aborted", "Rejected"),
}


def decision_verb(action: str, kind: str) -> str:
    return _VERBS[action][kind == Kind.APPROVAL]


class Via(models.TextChoices):
    PAGE = "page", "the page"
    API = "api", "the API"
    BATCH = "batch", "a batch"
    RULE = "rule", "a rule"
    DEADLINE = "deadline", "the deadline"
    OUTAGE = "outage", "an outage"
    SLACK = "slack", "Slack"


class Decision(models.Model):
    """The primary key allows one per escalation, and a trigger rejects any change."""

    escalation = models.OneToOneField(Escalation, models.PROTECT, primary_key=True, related_name="decision")
    action = models.CharField(max_length=10, choices=Action)
    note = PlainTextField(blank=True)  # For people; never sent to an agent.

    # Stored unmasked, as they may give the agent a secret. Mask them for anyone else.
    message = PlainTextField(blank=True)
    result = DocumentField(null=True)
    brief = models.ForeignKey(BriefRevision, models.PROTECT, null=True, related_name="+", db_index=False)
    handoff = DocumentField(null=True)
    accepted_attempt = models.PositiveIntegerField(null=True)  # For an accept: whose result this is.
    passed_confidence = models.FloatField(null=True)  # For a go-ahead: the lowest that passes in the next round.

    decided_by_type = models.CharField(max_length=12)
    decided_by_id = models.BigIntegerField(null=True)
    decided_by_name = PlainTextField()  # At the time of the decision.
    via = models.CharField(max_length=10, choices=Via)
    last_attempt_seen = models.PositiveIntegerField()
    # The follow-up that its page showed. Null if it answers the escalation's own brief and question.
    follow_up = models.ForeignKey(FollowUp, models.PROTECT, null=True, related_name="+", db_index=False)
    decided_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(action=Action.RESUBMIT) ^ Q(brief=None), name="only_a_resubmit_has_a_brief"
            ),
        ]
        indexes = [models.Index(fields=["decided_by_name"], name="decision_by_name")]

    @property
    def base_brief(self) -> BriefRevision:
        """The brief that the decider saw, and that `brief` amends."""
        return (self.follow_up or self.escalation).brief

    @property
    def decider_names(self) -> str:
        """Everyone who approved, if it took votes."""
        if self.action == Action.ABORT or self.escalation.approvals_required is None:
            return str(self.decided_by_name)
        return ", ".join(self.escalation.votes.order_by("pk").values_list("voter_name", flat=True))

    def content_digest(self) -> str:
        """A digest for the event, so that the log can verify the content without storing it."""
        return codec.digest([self.message, self.note, self.result, self.handoff])
