from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone

from escalations.models import Queue, User
from escalations.models.oncall import Schedule
from escalations.oncall.forms.fields import offer_people, time_zones

MAX_TURNS = 100


def _in_this_century(day: date) -> None:
    if not 2000 <= day.year < 2100:
        raise ValidationError("Choose a year from 2000 to 2099.")


class ScheduleForm(forms.ModelForm):  # type: ignore[type-arg]
    name = forms.CharField(max_length=100)
    days = forms.TypedChoiceField(label="Rotation", choices=Schedule.Length.choices, coerce=int)
    time_zone = forms.ChoiceField(choices=time_zones)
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


class TurnForm(forms.Form):
    person = forms.ModelChoiceField(User.objects.none(), required=False, empty_label="No turn")

    def __init__(self, *args: Any, queue: Queue, named: Iterable[int], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer_people(self.fields["person"], queue, named)


class _LocalTimeField(forms.DateTimeField):
    """A wall-clock time in `zone`, cleaned to UTC. `fold` picks the occurrence of a time that happens twice."""

    zone: ZoneInfo

    def __init__(self, *, label: str, fold: int) -> None:
        widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
        super().__init__(label=label, validators=[_in_this_century], widget=widget)
        self.fold = fold

    def clean(self, value: Any) -> datetime:
        with timezone.override(self.zone):
            moment: datetime = super().clean(value)
        return moment.astimezone(UTC)

    def to_python(self, value: Any) -> datetime | None:
        try:
            return super().to_python(value)
        except ValidationError as error:
            if error.code != "ambiguous_timezone" or not error.params:
                raise
            naive: datetime = error.params["datetime"]
        moment = naive.replace(tzinfo=self.zone, fold=self.fold)
        if timezone.make_naive(moment.astimezone(UTC), self.zone) != naive:
            raise ValidationError(
                f"The clocks in {self.zone} skip {naive:%H:%M} on that day. "
                "A time near a clock change may not exist: choose an earlier or later one."
            )
        return moment


class OverrideForm(forms.Form):
    """The form posts the zone that its labels named, in case the person's zone has changed since."""

    person = forms.ModelChoiceField(User.objects.none())
    start = _LocalTimeField(label="From", fold=0)
    end = _LocalTimeField(label="Until", fold=1)
    time_zone = forms.ChoiceField(
        choices=time_zones,
        required=False,
        widget=forms.HiddenInput,
        error_messages={"invalid_choice": "Agency doesn't know that time zone. Reload the page."},
    )

    def __init__(self, *args: Any, schedule: Schedule, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer_people(self.fields["person"], schedule.queue)
        named = self["time_zone"].value()
        self.zone = ZoneInfo(named if named in dict(time_zones()) else schedule.time_zone)
        for field in self.fields.values():
            if isinstance(field, _LocalTimeField):
                field.zone = self.zone
                field.label = f"{field.label} ({self.zone})"


TurnFormSet = forms.formset_factory(TurnForm, extra=3, max_num=MAX_TURNS, absolute_max=MAX_TURNS)
