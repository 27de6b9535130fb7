"""Who is paged, how and when.

A change to an escalation inserts a StalePaging. A duty reads it and advances the Paging of that escalation or its
incident through the Policy. Each paged Channel gets a Notification, sent in its own Message or in a digest.
"""

from escalations.models.oncall.channels import Channel
from escalations.models.oncall.messages import Message, Notification, Paging, StalePaging
from escalations.models.oncall.policies import Policy, Step
from escalations.models.oncall.schedules import Override, PastShift, Schedule, Turn

__all__ = [
    "Channel",
    "Message",
    "Notification",
    "Override",
    "Paging",
    "PastShift",
    "Policy",
    "Schedule",
    "StalePaging",
    "Step",
    "Turn",
]
