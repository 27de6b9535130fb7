from escalations.actions import together
from escalations.duties.duty import Duty

DUTIES = [
    Duty("claims", together.lapse_claims, every_seconds=2),
    Duty("snoozes", together.end_snoozes, every_seconds=2),
]
