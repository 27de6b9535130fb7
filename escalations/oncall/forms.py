from datetime import date
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from escalations.accounts.queries import get_operators
from escalations.models import Queue, Severity, User
from escalations.models.oncall import Channel, Policy, Schedule
from escalations.oncall.senders import SENDERS

MAX_STEPS = 10
MAX_TURNS = 100
DATETIME_INPUT = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")


def with_another_row(data: QueryDict, limit: int) -> QueryDict:
    """Add an empty row to a formset's data, so that the form can grow without JavaScript."""
    data = data.copy()
    count = data.get("form-TOTAL_FORMS", "")
    data["form-TOTAL_FORMS"] = str(min(int(count) + 1, limit) if count.isdecimal() and len(count) < 4 else 1)
    return data


@cache
def _time_zones() -> list[tuple[str, str]]:
    names = sorted(name for name in available_timezones() if "/" in name and not name.startswith("Etc/"))
    return [(name, name.replace("_", " ")) for name in ["UTC", *names]]


def _in_this_century(day: date) -> None:
    if not 2000 <= day.year < 2100:
        raise ValidationError("Choose a year from 2000 to 2099.")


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
    time_zone = forms.ChoiceField(choices=_time_zones, help_text="Pages show exact times in this zone.")


class ScheduleForm(forms.ModelForm):  # type: ignore[type-arg]
    name = forms.CharField(max_length=100)
    days = forms.TypedChoiceField(label="Rotation", choices=Schedule.Length.choices, coerce=int)
    time_zone = forms.ChoiceField(choices=_time_zones)
    first_day = forms.DateField(
        validators=[_in_this_century],
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
        help_text="The first person's turn begins on this day. A weekly rotation hands over on this weekday.",
    )
    handover = forms.TimeField(
        label="Handover time",
        widget=forms.TimeInput({"type": "time"}, "%H:%M"),
        help_text="On that zone's clock, summer and winter alike.",
    )

    class Meta:
        model = Schedule
        fields = ["name", "days", "time_zone", "first_day", "handover"]


class _PersonForm(forms.Form):
    def __init__(self, *args: Any, queue: Queue, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _set_queryset(self.fields["person"], get_operators(queue.pk))


class TurnForm(_PersonForm):
    person = forms.ModelChoiceField(User.objects.none(), required=False, empty_label="Nobody")


class OverrideForm(_PersonForm):
    person = forms.ModelChoiceField(User.objects.none())
    start = forms.DateTimeField(label="From", validators=[_in_this_century], widget=DATETIME_INPUT)
    end = forms.DateTimeField(label="Until", validators=[_in_this_century], widget=DATETIME_INPUT)


class PolicyForm(forms.ModelForm):  # type: ignore[type-arg]
    severity = forms.TypedChoiceField(
        label="For escalations that are",
        choices=[
            (value, label if value == Severity.CRITICAL else f"{label} or above") for value, label in Severity.choices
        ],
        coerce=int,
        help_text="Where two policies apply, the one for the higher severity is used.",
    )
    repeats = forms.IntegerField(
        min_value=0,
        max_value=20,
        help_text="How many times to start again from the first step, if nobody has answered.",
    )

    class Meta:
        model = Policy
        fields = ["severity", "repeats"]


class _Checkboxes(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    widget = forms.CheckboxSelectMultiple

    def clean(self, value: Any) -> Any:
        try:
            return super().clean(value)
        except OverflowError:  # Raised by SQLite for an id over 64 bits.
            raise ValidationError("Select a valid choice.") from None


class StepForm(forms.Form):
    schedules = _Checkboxes(Schedule.objects.none(), label="Whoever is on call in", required=False)
    people = _Checkboxes(User.objects.none(), required=False)
    channels = _Checkboxes(Channel.objects.none(), required=False)
    wait_minutes = forms.IntegerField(
        label="Then wait (minutes)",
        min_value=1,
        max_value=1440,
        required=False,
        widget=forms.NumberInput({"placeholder": 10}),
    )

    def __init__(self, *args: Any, queue: Queue, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _set_queryset(self.fields["schedules"], queue.schedules.order_by("name"))
        _set_queryset(self.fields["people"], get_operators(queue.pk))
        _set_queryset(self.fields["channels"], queue.channels.exclude(state=Channel.State.REMOVED).order_by("name"))


def _set_queryset(field: forms.Field, queryset: Any) -> None:
    assert isinstance(field, forms.ModelChoiceField)
    field.queryset = queryset


TurnFormSet = forms.formset_factory(TurnForm, extra=3, max_num=MAX_TURNS, absolute_max=MAX_TURNS)
StepFormSet = forms.formset_factory(StepForm, extra=1, max_num=MAX_STEPS, absolute_max=MAX_STEPS)
