"""Events and closed cases in words: `{% load audit %}`."""

from contextlib import suppress
from typing import Any

from django import template
from django.utils import timezone

from escalations.desk.views import as_decided
from escalations.events.sentences import SENTENCES, VARIANTS
from escalations.lib.json.codec import as_text
from escalations.lib.json.fields import parse_time
from escalations.lib.text import clip, storable
from escalations.models import Escalation, Event, Kind, Via

register = template.Library()

_APPROVAL_WORDS = {"resubmit": "approve", "abort": "reject"}


@register.inclusion_tag("desk/_closing.html")
def closing(escalation: Escalation, in_full: bool = False) -> dict[str, Any]:
    return as_decided.closing_of(escalation) | {"in_full": in_full}


@register.filter
def closing_verb(escalation: Escalation) -> str:
    """Such as Approved, Aborted or Withdrawn."""
    return as_decided.verb_of(escalation)


@register.filter
def event_sentence(event: Event) -> str:
    """Plain text that begins with who acted: "night-shift claimed it"."""
    return storable(f"{event.actor_name} {_predicate(event)}")


def _predicate(event: Event) -> str:
    data = event.data
    variants = (
        sentence
        for (type, name, value), sentence in VARIANTS.items()
        if type == event.type and name in data and data[name] == value
    )
    spoken = {name: _spoken(name, value) for name, value in data.items()}
    if event.type == "escalation.decided" and "action" in spoken and _is_of_an_approval(event):
        spoken["action"] = _APPROVAL_WORDS.get(spoken["action"], "answer in the tool’s place")
    if sentence := next(variants, SENTENCES.get(event.type)):
        with suppress(KeyError):
            return sentence.format_map(spoken)
    noun, _, verb = event.type.replace("_", " ").partition(".")
    details = ", ".join(f"{name.replace('_', ' ')}: {value}" for name, value in spoken.items() if "digest" not in name)
    return f"{verb} the {noun}" + (f" ({clip(details, 300)})" if details else "")


def _is_of_an_approval(event: Event) -> bool:
    """As far as is known without a query."""
    escalation = event.escalation if Event.escalation.field.is_cached(event) else None
    return escalation is not None and escalation.kind == Kind.APPROVAL


def _spoken(name: str, value: Any) -> str:
    if name == "via" and value in Via.values:
        return Via(value).label
    if isinstance(value, str) and value[10:11] == "T" and (moment := parse_time(value)):
        return timezone.localtime(moment).strftime("%Y-%m-%d %H:%M %Z")
    if name == "verdict":
        return str(value).replace("_", " ")
    if name == "changes" and isinstance(value, dict):
        with suppress(ValueError, TypeError):  # Not pairs, so not as Agency wrote them.
            return ", ".join(
                f"{key} from {_spoken('', old)} to {_spoken('', new)}" for key, (old, new) in value.items()
            )
    if isinstance(value, list):
        return clip(", ".join(map(as_text, value)), 200) or "none"
    return "none" if value is None else clip(as_text(value), 200)
