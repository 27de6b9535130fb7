import math
from typing import Self

from django.db import models
from django.db.models import Q

from escalations import clock
from escalations.models.decisions import Action, Decision
from escalations.models.escalations import Escalation, FollowUp
from escalations.models.fields import DocumentField
from escalations.models.queues import User
from escalations.models.tasks import BriefRevision

_CONTENT_FIELDS = ("message", "note", "result", "handoff", "accepted_attempt", "passed_confidence")


class Hold(models.Model):
    """A page's decision while it can be undone. Applying it deletes the row; otherwise it stays as a draft."""

    class State(models.TextChoices):
        HELD = "held"
        CANCELLED = "cancelled"  # Its author has yet to dismiss the notice.
        DRAFT = "draft"

    class Reason(models.TextChoices):
        WITHDRAWN = "withdrawn", "the agent withdrew the escalation"
        CHANGED = "changed", "a later report changed the brief or the question"
        NO_ROLE = "no_role", "you may no longer approve it"

    escalation = models.ForeignKey(Escalation, models.CASCADE, related_name="holds", db_index=False)
    author = models.ForeignKey(User, models.PROTECT, related_name="holds")
    state = models.CharField(max_length=10, choices=State, default=State.HELD)
    cancel_reason = models.CharField(max_length=10, choices=Reason, blank=True)
    created_at = models.DateTimeField(default=clock.now)

    action = models.CharField(max_length=10, choices=Action)
    content = DocumentField()  # Includes secrets, so never display it.
    follow_up = models.ForeignKey(FollowUp, models.PROTECT, null=True, related_name="+", db_index=False)
    last_attempt_seen = models.PositiveIntegerField(null=True)
    form_data = DocumentField()  # As posted. Only its author sees it again.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["escalation", "author"], name="one_hold_per_author"),
            models.UniqueConstraint(fields=["escalation"], condition=Q(state="held"), name="one_held_decision"),
        ]

    @property
    def seconds_left(self) -> int:
        now = clock.now()
        return max(math.ceil(((self.escalation.held_until or now) - now).total_seconds()), 0)

    @classmethod
    def from_decision(cls, decision: Decision, **fields: object) -> Self:
        content = {name: getattr(decision, name) for name in _CONTENT_FIELDS}
        content["brief"] = decision.brief.content if decision.brief else None
        return cls(action=decision.action, content=content, follow_up=decision.follow_up, **fields)

    def to_decision(self) -> Decision:
        decision = Decision(action=self.action, follow_up_id=self.follow_up_id)
        for name in _CONTENT_FIELDS:
            setattr(decision, name, self.content.get(name))  # An older hold has fewer.
        if self.content["brief"] is not None:
            decision.brief = BriefRevision(content=self.content["brief"])
        return decision
