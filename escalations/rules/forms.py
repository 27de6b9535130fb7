from typing import Any

from django import forms

from escalations.lib.text import clip
from escalations.models import Agent, Escalation
from escalations.rules.actions import DEFAULT_DAYS, DEFAULT_HOURLY_LIMIT, RuleOptions


class LimitsForm(forms.Form):
    days = forms.IntegerField(label="Days until it expires", initial=DEFAULT_DAYS, min_value=1, max_value=365)
    hourly_limit = forms.IntegerField(
        label="Most decisions in an hour",
        initial=DEFAULT_HOURLY_LIMIT,
        min_value=1,
        max_value=100_000,
        help_text="Any more go to people.",
    )


class RuleForm(LimitsForm):
    field_order = ["agent", "label"]

    agent = forms.ModelChoiceField(
        Agent.objects.none(), label="Agent", required=False, empty_label="Any agent", to_field_name="name"
    )

    def __init__(self, escalation: Escalation, data: Any = None) -> None:
        super().__init__(data)
        self.labels: dict[str, str] = escalation.labels
        agent = self.fields["agent"]
        assert isinstance(agent, forms.ModelChoiceField)
        agent.queryset = Agent.objects.filter(queue_id=escalation.queue_id).order_by("name")
        labels = [(name, clip(f"{name} = {value}", 80)) for name, value in self.labels.items() if name]
        self.fields["label"] = forms.ChoiceField(label="Label", required=False, choices=[("", "Any labels"), *labels])
        self.order_fields(self.field_order)

    @property
    def terms(self) -> RuleOptions:
        if not self.is_valid():
            return RuleOptions()
        chosen = self.cleaned_data
        label = (chosen["label"], self.labels[chosen["label"]] if chosen["label"] else "")
        return RuleOptions(chosen["agent"], label, chosen["days"], chosen["hourly_limit"])
