"""What each type of event says, after its actor's name. A field in braces comes from the event's data."""

SENTENCES = {
    "attempt.reported": "reported attempt {attempt}, and triage said {verdict}",
    "escalation.opened": "opened this {kind}",
    "escalation.joined": "reported attempt {attempt}, which joined it",
    "escalation.severity_changed": "changed the severity from {from} to {to}",
    "escalation.sent_to_supervisor": "sent it to the supervisor {to}",
    "escalation.passed": "passed it from {from} to {to}",
    "escalation.decided": "decided to {action}, by {via}",
    "escalation.handed_off": "handed it off from {from} to {to}",
    "escalation.withdrawn": "withdrew it",
    "escalation.claimed": "claimed it",
    "escalation.released": "released the claim",
    "escalation.claim_lapsed": "let the claim lapse",
    "escalation.assigned": "assigned it to {to}",
    "escalation.snoozed": "snoozed it until {until}",
    "escalation.unsnoozed": "ended the snooze",
    "escalation.commented": "commented",
    "decision.fetched": "fetched the decision",
    "token.created": "created a token for {holder}",
}

# These come first: (type, field, value).
VARIANTS = {
    ("escalation.withdrawn", "recovered", True): "succeeded after all, which withdrew it",
    ("escalation.passed", "timed_out", True): "passed it to {to}, as {from} didn’t answer in time",
    ("escalation.assigned", "to", None): "took the assignment away",
    ("decision.outcome", "outcome", "worked"): "reported that the decision worked",
    ("decision.outcome", "outcome", "failed"): "failed again after the decision",
}
