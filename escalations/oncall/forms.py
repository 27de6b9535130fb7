from datetime import date
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict

from escalations.accounts.queries import operators_of
from escalations.models import Queue, Severity, User
from escalations.models.oncall import Channel, Schedule
from escalations.oncall.senders import SENDERS

MAX_STEPS = 10
MAX_TURNS = 100


def with_another_row(data: QueryDict, limit: int) -> QueryDict:
    """A formset's data with room for one more, which is how a form grows without JavaScript."""
    grown, count = data.copy(), data.get("form-TOTAL_FORMS", "")
    grown["form-TOTAL_FORMS"] = str(min(int(count) + 1, limit) if count.isdecimal() and len(count) < 4 else 1)
    return grown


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


class ChannelChangeForm(forms.Form):
    name = forms.CharField(max_length=300)
    every_event = forms.BooleanField(label="Also send every event", required=False)


class TimeZoneForm(forms.Form):
    time_zone = forms.ChoiceField(choices=_time_zones, help_text="Pages show exact times in this zone.")


class ScheduleForm(forms.Form):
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


class _PersonForm(forms.Form):
    person = forms.ModelChoiceField(User.objects.none())

    def __init__(self, *args: Any, queue: Queue, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _offer(self, "person", operators_of(queue.pk))


class TurnForm(_PersonForm):
    person = forms.ModelChoiceField(User.objects.none(), required=False, empty_label="Nobody")


class OverrideForm(_PersonForm):
    start = forms.DateTimeField(
        label="From",
        validators=[_in_this_century],
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )
    end = forms.DateTimeField(
        label="Until",
        validators=[_in_this_century],
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )


class PolicyForm(forms.Form):
    severity = forms.TypedChoiceField(
        label="For escalations that are",
        choices=[(each, each.label if each == Severity.CRITICAL else f"{each.label} or above") for each in Severity],
        coerce=int,
        help_text="Where two policies apply, the one for the higher severity is used.",
    )
    repeats = forms.IntegerField(
        min_value=0,
        max_value=20,
        help_text="How many times to start again from the first step, if nobody has answered.",
    )


class _Ticks(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    widget = forms.CheckboxSelectMultiple

    def clean(self, value: Any) -> Any:
        try:
            return super().clean(value)
        except OverflowError:  # SQLite's answer to an id of more than 64 bits.
            raise ValidationError("Select a valid choice.") from None


class StepForm(forms.Form):
    schedules = _Ticks(Schedule.objects.none(), label="Whoever is on call in", required=False)
    people = _Ticks(User.objects.none(), required=False)
    channels = _Ticks(Channel.objects.none(), required=False)
    wait_minutes = forms.IntegerField(
        label="Then wait (minutes)",
        min_value=1,
        max_value=1440,
        required=False,
        widget=forms.NumberInput({"placeholder": 10}),
    )

    def __init__(self, *args: Any, queue: Queue, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _offer(self, "schedules", queue.schedules.order_by("name"))
        _offer(self, "people", operators_of(queue.pk))
        _offer(self, "channels", queue.channels.exclude(state=Channel.State.REMOVED).order_by("name"))


def _offer(form: forms.BaseForm, name: str, choices: Any) -> None:
    field = form.fields[name]
    assert isinstance(field, forms.ModelChoiceField)
    field.queryset = choices


TurnFormSet = forms.formset_factory(TurnForm, extra=3, max_num=MAX_TURNS, absolute_max=MAX_TURNS)
StepFormSet = forms.formset_factory(StepForm, extra=1, max_num=MAX_STEPS, absolute_max=MAX_STEPS)
