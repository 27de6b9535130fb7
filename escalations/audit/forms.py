"""Draws filters as a form. The queries read them, so the pages accept exactly what the API does."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from escalations.accounts.access import Member
from escalations.lib.text import storable

_DATE = re.compile(r"(\d{4}-\d\d-\d\d)?")


@dataclass(frozen=True, slots=True)
class Control:
    name: str
    label: str
    options: Mapping[str, Any] = field(default_factory=dict)
    is_date: bool = False

    def filled(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Whatever the address holds stays in the form, even a value that the control wouldn't offer."""
        value, options = storable(values.get(self.name, "")), dict(self.options)
        if options and value:
            value = value.lower() if value not in options and value.lower() in options else value
            options.setdefault(value, value)
        type = "date" if self.is_date and _DATE.fullmatch(value) else "text"
        return {"name": self.name, "label": self.label, "value": value, "options": options.items(), "type": type}


PERIOD = [Control("since", "From (UTC)", is_date=True), Control("until", "To (UTC)", is_date=True)]


def worded(codes: Iterable[str]) -> dict[str, str]:
    return {code: code.replace("_", " ").capitalize() for code in codes}


def queue_control(member: Member, values: Mapping[str, Any]) -> list[Control]:
    """Nothing, for someone with one queue."""
    names = {queue.name: queue.name for queue in member.queues}
    return [Control("queue", "Queue", names)] if len(names) > 1 or values.get("queue") else []
