from escalations.duties import advisor, audit, batches, claims, oncall, timers

DUTIES = {duty.name: duty for module in (timers, claims, oncall, batches, audit, advisor) for duty in module.DUTIES}
