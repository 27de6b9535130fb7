"""Choosing an agent: from a list while there are few, and otherwise by typing its name."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from escalations.lib.text import clip, storable
from escalations.models import Agent

MAX_LISTED = 50
_MAX_SUGGESTED = 5


class AgentChoices:
    def __init__(self, agents: QuerySet[Agent]) -> None:
        self._names = agents.order_by("name").values_list("name", flat=True).distinct()
        self.first_names = list(self._names[: MAX_LISTED + 1])
        self.are_listed = len(self.first_names) <= MAX_LISTED

    def __bool__(self) -> bool:
        return bool(self.first_names)

    def __contains__(self, name: str) -> bool:
        return name in self.first_names or (not self.are_listed and self._names.filter(name=name).exists())

    def widget(self, blank_label: str) -> forms.Widget:
        if self.are_listed:
            return forms.Select(choices=[("", blank_label), *((name, name) for name in self.first_names)])
        return forms.TextInput(
            {"placeholder": "An agent’s name", "autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}
        )

    def explain_unknown(self, name: str) -> str:
        similar = ", ".join(self._names.filter(name__icontains=name[:100])[:_MAX_SUGGESTED])
        advice = f"Similar names: {similar}." if similar else "The Agents page lists the names."
        return f"“{clip(name, 100)}” isn’t one of the agents that you can choose here. {advice}"


class AgentField(forms.CharField):
    """The name of one of the agents, or empty."""

    def __init__(self, agents: AgentChoices, blank_label: str, **options: Any) -> None:
        super().__init__(required=False, widget=agents.widget(blank_label), **options)
        self.agents = agents

    def to_python(self, value: Any) -> str:
        return storable(super().to_python(value) or "")

    def validate(self, value: str) -> None:
        if value and value not in self.agents:
            raise forms.ValidationError(self.agents.explain_unknown(value))
