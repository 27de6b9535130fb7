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
        self.order_fields(["agent", "label"])

    @property
    def options(self) -> RuleOptions:
        if not self.is_valid():
            return RuleOptions()
        data = self.cleaned_data
        label = (data["label"], self.labels[data["label"]] if data["label"] else "")
        return RuleOptions(data["agent"], label, data["days"], data["hourly_limit"])
