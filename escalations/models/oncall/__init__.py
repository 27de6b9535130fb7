"""Who is told, how and when.

A change to an escalation leaves a Cue. A duty reads it and moves the Paging of that escalation, or of its incident,
along its Policy. Each Channel that should know gets a Notice, and notices leave in a Message, alone or as a digest.
"""

from escalations.models.oncall.channels import Channel
from escalations.models.oncall.messages import Cue, Message, Notice, Paging
from escalations.models.oncall.policies import Policy, Step
from escalations.models.oncall.schedules import Override, Schedule, Turn

__all__ = ["Channel", "Cue", "Message", "Notice", "Override", "Paging", "Policy", "Schedule", "Step", "Turn"]
