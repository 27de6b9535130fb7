from contextlib import suppress
from typing import Any

from django.utils import timezone

from escalations.events.types import WITH_ACTION, EventType
from escalations.lib.json.codec import as_text
from escalations.lib.json.fields import parse_time
from escalations.lib.text import clip, storable
from escalations.models import Event, Kind, Via
from escalations.models.outages import OutageMember

_SENTENCES = dict(EventType.choices)
# By (type, field, value). A match replaces the type's own sentence.
_VARIANTS = {
    (EventType.WITHDRAWN, "recovered", True): "succeeded after all, which withdrew it",
    (EventType.PASSED, "timed_out", True): "passed it to {to}, as {from} didn’t answer in time",
    (EventType.CLAIMED, "taken_over", True): "took over the claim of {from}",
    (EventType.ASSIGNED, "to", None): "took the assignment away",
    (EventType.DECIDED, "call_edited", True): "decided to approve with edits, by {via}",
    (EventType.DECIDED, "go_ahead", True): "gave the go-ahead, by {via}",
    (EventType.DECIDED, "accepted", True): "accepted the agent’s result, by {via}",
    (EventType.VOTE_CAST, "restarted", True): "voted to {action} with changes, by {via}, which restarted the count",
    (
        EventType.TOOL_APPROVERS_SET,
        "approvers",
        None,
    ): "let any operator approve {tool}, with {approvals_required} required",
    (EventType.SNOOZED, "kept", True): "kept the task’s snooze until {until}",
    (EventType.SNOOZED, "only_own", True): "snoozed it for themselves until {until}",
    (EventType.UNSNOOZED, "only_own", True): "ended the snooze of {user}",
    (EventType.UNSNOOZED, "severity_rose", True): "ended the snooze, as the severity rose",
    (EventType.OPENED, "reason", "outage"): "reported a failure, which an outage holds",
    (EventType.OPENED, "kind", "failure"): "escalated a failure",
    (EventType.OPENED, "kind", "question"): "asked a question",
    (EventType.OPENED, "kind", "approval"): "asked for an approval",
    (EventType.PAGED, "person", None): "paged {channel}",
    (EventType.TASK_ERASED, "reference", None): "erased the task’s content",
    (EventType.BATCH_RELEASED, "canaries_worked", True): (
        "released the rest of the batch {batch}, as its canaries worked"
    ),
    (EventType.BATCH_STOPPED, "reason", "canary_failed"): "stopped the batch {batch}, as a canary failed again",
    (EventType.BATCH_STOPPED, "reason", "role_lost"): "stopped the batch {batch}, as its author may no longer decide",
    (EventType.OUTAGE_RELEASED, "probes_worked", True): "released the tasks of outage {outage}, as its probes worked",
    (EventType.OUTAGE_ENDED, "state", "recovered"): "ended outage {outage}, as the dependency has recovered",
    (EventType.OUTAGE_ENDED, "state", "stopped"): "stopped outage {outage}",
    (EventType.OUTAGE_ENDED, "state", "expired"): "gave up on outage {outage} after a day",
    (EventType.RULE_SUSPENDED, "reason", "failing"): "suspended rule {rule}, as its resubmits keep failing",
    (EventType.USER_LOGGED_IN, "method", "sso"): "logged in by single sign-on from {address}",
    (EventType.USER_SSO_REFUSED, "reason", "deactivated"): "refused single sign-on to {user}, who is deactivated",
    (EventType.USER_SSO_REFUSED, "reason", "groups_withheld"): (
        "refused single sign-on to {name}, as the provider left out their groups"
    ),
    (EventType.USER_LOGIN_FAILED, "user", None): "refused a login under an unknown name from {address}",
    (EventType.USER_LOCKED_OUT, "user", None): "locked out an unknown name at {address}",
    (EventType.QUEUE_RETENTION_CHANGED, "to", None): "turned retention off",
    (EventType.QUEUE_TRACE_URL_CHANGED, "host", None): "turned links to traces off",
    (EventType.QUEUE_EXPORTED, "full", True): "exported escalations with their attempts and transcripts",
    (EventType.ADVISOR_CONFIGURED, "enabled", False): "turned the advisor off",
    (EventType.DECISION_TAKEN, "taken_over", True): "took the decision over from a process whose lease had ended",
    (EventType.DECISION_OUTCOME, "outcome", "worked"): "reported that the decision worked",
    (EventType.DECISION_OUTCOME, "outcome", "failed"): "failed again after the decision",
}

_APPROVAL_VERBS = {"resubmit": "approve", "abort": "reject"}


def event_sentence(event: Event) -> str:
    """Describe an event in plain text, actor first: "night-shift claimed it"."""
    return storable(f"{event.actor_name} {_predicate(event)}")


def _predicate(event: Event) -> str:
    data = event.data
    variants = (
        sentence
        for (type, name, value), sentence in _VARIANTS.items()
        if type == event.type and name in data and data[name] == value
    )
    values = {name: _format(name, value) for name, value in data.items()}
    if event.type in WITH_ACTION and "action" in values and _is_approval(event):
        values["action"] = _APPROVAL_VERBS.get(values["action"], "answer in the tool’s place")
    if sentence := next(variants, _SENTENCES.get(event.type)):
        if data.get("via") == Via.SLACK and "{via}" not in sentence:
            sentence += ", by {via}"
        with suppress(KeyError):
            voters = f", with the votes of {values['approved_by']}" if "approved_by" in values else ""
            return sentence.format_map(values) + voters
    noun, _, verb = event.type.replace("_", " ").partition(".")
    details = ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in values.items() if "digest" not in name)
    return f"{verb} the {noun}" + (f" ({clip(details, 300)})" if details else "")


def _is_approval(event: Event) -> bool:
    """False unless the escalation is already loaded, to avoid a query."""
    escalation = event.escalation if Event.escalation.field.is_cached(event) else None
    return escalation is not None and escalation.kind == Kind.APPROVAL


def _format(name: str, value: Any) -> str:
    if name == "via" and value in Via.values:
        return Via(value).label
    if name == "why" and value in OutageMember.Departure.values:
        return OutageMember.Departure(value).label
    if isinstance(value, str) and value[10:11] == "T" and (moment := parse_time(value)):
        return timezone.localtime(moment).strftime("%Y-%m-%d %H:%M %Z")
    if name == "verdict":
        return str(value).replace("_", " ")
    if name == "changes" and isinstance(value, dict):
        with suppress(ValueError, TypeError):  # The row was tampered with.
            return ", ".join(
                f"{key} from {_format('', old)} to {_format('', new)}" for key, (old, new) in value.items()
            )
    if isinstance(value, list):
        return clip(", ".join(map(as_text, value)), 200) or "none"
    return "none" if value is None else clip(as_text(value), 200)
