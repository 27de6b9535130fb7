from escalations.actions import deadlines, routing
from escalations.duties.duty import Duty

DUTIES = [
    Duty("deadlines", deadlines.settle_all, every_seconds=1),
    Duty("supervisor-timeouts", routing.pass_up_unanswered, every_seconds=1),
]
