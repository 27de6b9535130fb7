from django import forms


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Drop bulky content after this many days",
        required=False,
        min_value=1,
        max_value=36_500,
        help_text="Leave it empty to keep everything. If anything is already older, you are asked first.",
    )


class ErasureForm(forms.Form):
    reference = forms.CharField(
        required=False,
        max_length=200,
        help_text="Optional: a ticket’s number, say. It stays in the audit log, so leave personal data out of it.",
    )
    understood = forms.BooleanField(label="I understand that this can’t be undone")
