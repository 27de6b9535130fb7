from collections.abc import Mapping
from typing import Any

from django import forms

from escalations.accounts.access import Member
from escalations.cases.filters import FilterForm
from escalations.cases.names import agent_ids
from escalations.desk.forms.agents import AgentChoices
from escalations.desk.queries.case_list import View
from escalations.lib.filters import ChoiceFilter, Filters
from escalations.lib.text import storable
from escalations.models import Agent, Severity
from escalations.triage.reasons import REASONS

MAX_COMMENT = 10_000
SNOOZES = {15: "15 minutes", 60: "1 hour", 240: "4 hours", 720: "12 hours", 1440: "1 day", 10080: "1 week"}
MAX_SNOOZE_MINUTES = max(SNOOZES)
_COMMENT_HINT = "Leave a comment. @name notifies a colleague. Agents never see it."
_USUAL_FILTERS = ("queue", "agent", "severity", "reason", "kind", "label", "fetched")


class _Text(forms.CharField):
    """Replaces NUL and lone surrogates with U+FFFD, where Django would reject the whole text."""

    def to_python(self, value: Any) -> str:
        return storable(super().to_python(value) or "")


class CaseListForm(FilterForm):
    view = ChoiceFilter("View", "", View.values)

    def __init__(self, parameters: Mapping[str, Any], member: Member) -> None:
        # The desk ignores spaces around what people type, but they can be part of a task id.
        super().__init__({name: value if name == "task_id" else value.strip() for name, value in parameters.items()})
        self.offer("queue", [(queue.name, queue.name) for queue in member.queues])
        self._agents = Agent.objects.filter(queue_id__in=member.queue_ids)
        self.agent_choices = AgentChoices(self._agents)
        if self.agent_choices.are_listed:
            self.offer("agent", [(name, name) for name in sorted(self.agent_choices.first_names)])
        else:
            self.fields["agent"].widget = self.agent_choices.widget("Any")
        self.offer("severity", [(str(name), name.capitalize()) for name in reversed(Severity.labels)])
        self.offer("reason", REASONS.items())
        self.fields["label"].widget.attrs["placeholder"] = "name=value"

    def controls(self) -> list[forms.BoundField]:
        """The usual filters, and any other that the URL uses."""
        others = [field for field in self if field.data and field.name not in ("q", "view", *_USUAL_FILTERS)]
        return [self[name] for name in _USUAL_FILTERS] + others

    def warnings(self) -> list[str]:
        warnings = [f"{self[name].label} was ignored. It {errors[0]}." for name, errors in self.errors.items()]
        typed = None if self.agent_choices.are_listed else self.cleaned_data.get("agent")
        if typed and typed not in self.agent_choices and not self._agents.filter(pk__in=agent_ids(typed)).exists():
            warnings.append(self.agent_choices.explain_unknown(typed))
        return warnings

    def url_parameters(self, filters: Filters) -> dict[str, str]:
        # The queue stays as typed: its stored spelling would reveal that another team's queue exists.
        return {
            name: value if isinstance(value, str) and name != "queue" else self.data[name]
            for name, value in filters.items()
        }


class CommentForm(forms.Form):
    text = _Text(
        label="Comment",
        max_length=MAX_COMMENT,
        error_messages={"required": "Write the comment first."},
        widget=forms.Textarea({"rows": 2, "placeholder": _COMMENT_HINT, "data-key": "m"}),
    )

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, auto_id="comment_%s")
        # The browser would silently cut a longer paste.
        del self.fields["text"].widget.attrs["maxlength"]
