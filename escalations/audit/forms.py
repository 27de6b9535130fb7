import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import QuerySet

from escalations.accounts.access import Member
from escalations.cases.filters import QueueFilter
from escalations.cases.names import actor_names
from escalations.lib.filters import BaseFilterForm, ChoiceFilter, CodeFilter, Filter, TimeFilter
from escalations.models import Event


def _by_actor(events: QuerySet[Event], name: str) -> QuerySet[Event]:
    return events.filter(actor_name__in=actor_names(name))


class EventFilterForm(BaseFilterForm):
    queue = QueueFilter("Queue")
    type = CodeFilter("Type", description="A type such as `escalation.decided`, or its first word.")
    actor = Filter("Who", _by_actor, "A name, as it was then.")
    escalation_id = CodeFilter("Escalation id")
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
