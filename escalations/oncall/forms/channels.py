from typing import Any

from django import forms

from escalations.models.oncall import Channel
from escalations.oncall.forms.fields import time_zones
from escalations.oncall.senders import SENDERS


class ChannelForm(forms.Form):
    kind = forms.ChoiceField()
    target = forms.CharField(
        label="Address, URL or key",
        max_length=2000,
        required=False,
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}),
    )
    name = forms.CharField(label="Name (optional)", max_length=100, required=False)
    every_event = forms.BooleanField(
        label="Also send every event",
        required=False,
        help_text="Webhooks only. Each event of each escalation is posted by itself, so an agent needn't poll.",
    )

    def __init__(self, data: Any, *, for_person: bool) -> None:
        super().__init__(data)
        senders = {kind: each for kind, each in SENDERS.items() if (each.for_people if for_person else each.for_queues)}
        self.fields["kind"] = forms.ChoiceField(choices=[(kind, sender.label) for kind, sender in senders.items()])
        self.fields["target"].help_text = " ".join(f"{each.label}: {each.target_help}." for each in senders.values())
        if for_person:
            del self.fields["every_event"]

    def clean_target(self) -> str:
        target: str = self.cleaned_data["target"]
        if not target and self.cleaned_data.get("kind") != "slack-dm":
            raise forms.ValidationError(self.fields["target"].error_messages["required"])
        return target


class ChannelChangeForm(forms.ModelForm):  # type: ignore[type-arg]
    name = forms.CharField(max_length=300)
    every_event = forms.BooleanField(label="Also send every event", required=False)

    class Meta:
        model = Channel
        fields = ["name", "every_event"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.kind != "webhook" or self.instance.queue is None:
            del self.fields["every_event"]


class TimeZoneForm(forms.Form):
    time_zone = forms.ChoiceField(choices=time_zones, help_text="Pages show exact times in this zone.")
