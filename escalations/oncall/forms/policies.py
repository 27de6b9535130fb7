from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from escalations.models import Queue, Severity, User
from escalations.models.oncall import Channel, Policy, Schedule
from escalations.oncall.forms.fields import offer_people, set_queryset

MAX_STEPS = 10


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

    def __init__(self, *args: Any, queue: Queue, named: Iterable[int], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        set_queryset(self.fields["schedules"], queue.schedules.order_by("name"))
        offer_people(self.fields["people"], queue, named)
        set_queryset(self.fields["channels"], queue.channels.exclude(state=Channel.State.REMOVED).order_by("name"))


StepFormSet = forms.formset_factory(StepForm, extra=1, max_num=MAX_STEPS, absolute_max=MAX_STEPS)
