import re
from collections.abc import Mapping
from typing import Any

from django import forms

from escalations.accounts.access import Member
from escalations.lib.filters import BaseFilterForm, ChoiceFilter, CodeFilter, Filter, TimeFilter


class EventFilterForm(BaseFilterForm):
    queue = Filter("Queue")
    type = CodeFilter("Type", description="A type such as `escalation.decided`, or its first word.")
    actor = Filter("Who", "actor_name", "A name, as it was then.")
    escalation_id = Filter("Escalation id")
    since = TimeFilter("From (UTC)", "at__gte")
    until = TimeFilter("To (UTC)", "at__lte", end_of_day=True)
    order = ChoiceFilter("Order", "", ["newest", "oldest"], "By default newest first, but oldest for one escalation.")

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        super().__init__({name: value.strip() for name, value in parameters.items()})

    def clean_type(self) -> Any:
        type = self.cleaned_data["type"]
        if type and not re.fullmatch(r"[a-z_]+(\.[a-z_]+)?", type):
            raise forms.ValidationError("must be a type such as escalation.decided, or its first word")
        return type


def controls(form: BaseFilterForm, member: Member, *names: str) -> list[forms.BoundField]:
    """The named fields, preceded by a list of queues if the member has several or the URL names one."""
    form.offer("queue", [(queue.name, queue.name) for queue in member.queues])
    show_queue = len(member.queues) > 1 or form.data["queue"]
    return [form[name] for name in (["queue", *names] if show_queue else names)]
