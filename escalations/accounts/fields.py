"""Choosing an agent in a form. A queue may have thousands, so the name is typed."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from escalations.accounts.queries import similar_names
from escalations.lib.text import clip, storable
from escalations.models import Agent

MAX_SUGGESTIONS = 100


class _NameInput(forms.TextInput):
    template_name = "accounts/_name_input.html"
    choices: Any  # Set by the field.

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        list_id = f"{name}-suggestions"
        attrs = {**(attrs or {}), "list": list_id, "autocomplete": "off", "autocapitalize": "none"}
        names = self.choices.queryset.order_by("name").values_list("name", flat=True)[:MAX_SUGGESTIONS]
        return super().get_context(name, value, attrs) | {"list_id": list_id, "suggestions": names}


class AgentField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """An optional agent, by name. It suggests the first few, and accepts any in the queryset."""

    queryset: QuerySet[Agent]
    default_error_messages = {"invalid_choice": "This queue has no agent named “%(value)s”."}

    def __init__(self, agents: QuerySet[Agent], *, placeholder: str, **options: Any) -> None:
        widget = _NameInput({"placeholder": placeholder})
        super().__init__(agents, to_field_name="name", required=False, widget=widget, **options)

    def to_python(self, value: Any) -> Agent | None:
        name = clip(storable(value or "").strip(), 200)
        if not name:
            return None
        if agent := self.queryset.filter(name=name).first():
            return agent
        message = self.error_messages["invalid_choice"] % {"value": name}
        if similar := similar_names(self.queryset, name):
            message += f" Did you mean “{similar[0]}”?"
        raise forms.ValidationError(message)
