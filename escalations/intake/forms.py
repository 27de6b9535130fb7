from django import forms

from escalations.lib.redaction import redact_text


class ErrorLineForm(forms.Form):
    text = forms.CharField(
        label="Errors that contain",
        min_length=3,
        max_length=200,
        help_text="Plain text, in any letter case. Leave out ids, times and whatever else varies.",
    )
    classed_as = forms.ChoiceField(
        label="Are",
        widget=forms.RadioSelect,
        choices=[
            ("transient", "Transient: the same call is likely to work later"),
            ("validation", "Validation: the call needs other input"),
            ("permanent", "Permanent: no retry helps"),
        ],
    )

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"]
        if not text.isprintable():
            raise forms.ValidationError("Give one line, without tabs or other control characters.")
        if redact_text(text) != text:
            raise forms.ValidationError("This holds a secret. Errors are masked first, so it would never match.")
        return text


class TryMessageForm(forms.Form):
    message = forms.CharField(
        label="An error message or traceback",
        max_length=200_000,
        widget=forms.Textarea(attrs={"rows": 4, "class": "mono"}),
        help_text="It isn't stored.",
    )


class LimitsForm(forms.Form):
    min_confidence = forms.FloatField(
        label="Minimum confidence",
        min_value=0,
        max_value=1,
        help_text="A report with a lower confidence escalates, even a success. 0 turns this off.",
    )
    loop_length = forms.IntegerField(
        label="Loop length",
        min_value=2,
        max_value=100,
        help_text="This many failed attempts in a row that end the same way are a loop.",
    )
    attempt_cap = forms.IntegerField(
        label="Cap on failed attempts",
        min_value=1,
        max_value=100,
        help_text="A round escalates at this many, whatever retry budget its brief asks for.",
    )
    spend_cap_usd = forms.FloatField(
        label="Spending limit, in US dollars",
        required=False,
        min_value=0,
        max_value=1_000_000,
        help_text="A round escalates once its reported cost is over this. Leave it empty for no limit.",
    )
    claim_minutes = forms.IntegerField(
        label="Length of a claim, in minutes",
        min_value=1,
        max_value=24 * 60,
        help_text="Then the claim lapses, and paging resumes.",
    )
    undo_seconds = forms.IntegerField(
        label="Time to undo, in seconds",
        required=False,
        min_value=0,
        max_value=60,
        help_text="A decision made on a case’s page reaches the agent after this long. 0 turns undo off.",
    )
    supervisor_timeout_seconds = forms.IntegerField(
        label="Supervisor timeout, in seconds",
        min_value=1,
        max_value=24 * 3600,
        help_text="An escalation that a supervisor hasn't decided by then goes one level up.",
    )

    def clean_undo_seconds(self) -> int:
        """Keep the setting if it isn't given: a form from an earlier release lacks the field."""
        seconds: int | None = self.cleaned_data["undo_seconds"]
        return self.initial["undo_seconds"] if seconds is None else seconds
