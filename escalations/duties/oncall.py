from escalations.duties.duty import Duty

DUTIES: list[Duty] = []
