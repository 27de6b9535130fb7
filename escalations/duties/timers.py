from escalations.actions import deadlines, routing
from escalations.duties.duty import Duty
from escalations.models import Escalation

DUTIES = [
    Duty("deadlines", lambda: deadlines.settle_all(Escalation.objects.all()), every_seconds=1),
    Duty("supervisor-timeouts", routing.pass_up_unanswered, every_seconds=1),
]
