"""Who is paged, how and when.

A change to an escalation inserts a StalePaging. A duty reads it and moves the Paging of that escalation, or of its
incident, along its Policy. Each Channel to be paged gets a Notification, sent in a Message alone or in a digest.
"""

from escalations.models.oncall.channels import Channel
from escalations.models.oncall.messages import Message, Notification, Paging, StalePaging
from escalations.models.oncall.policies import Policy, Step
from escalations.models.oncall.schedules import Override, Schedule, Turn

__all__ = [
    "Channel",
    "Message",
    "Notification",
    "Override",
    "Paging",
    "Policy",
    "Schedule",
    "StalePaging",
    "Step",
    "Turn",
]
