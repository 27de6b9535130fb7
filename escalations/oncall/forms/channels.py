from typing import Any

from django import forms

from escalations.models.oncall import Channel
from escalations.oncall.forms.fields import time_zones
from escalations.oncall.senders import SENDERS


class ChannelForm(forms.Form):
    kind = forms.ChoiceField(choices=[(kind, sender.label) for kind, sender in SENDERS.items()])
    target = forms.CharField(
        label="Address, URL or key",
        max_length=2000,
        help_text=" ".join(f"{sender.label}: {sender.target_help}." for sender in SENDERS.values()),
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}),
    )
    name = forms.CharField(label="Name (optional)", max_length=100, required=False)
    every_event = forms.BooleanField(
        label="Also send every event",
        required=False,
        help_text="Webhooks only. Each event of each escalation is posted by itself, so an agent needn't poll.",
    )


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
