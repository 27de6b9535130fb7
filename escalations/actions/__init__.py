"""Every write: a function named for what happens, one transaction, and its event.

Callers authorise first, through `escalations.queries`. An action on an escalation begins with `closing.lock`.
"""
