from django import forms

from escalations.models import Role
from escalations.sso.claims import normalize_group

_EXACT = {"autocapitalize": "none", "autocomplete": "off", "spellcheck": "false"}


class MappingForm(forms.Form):
    group = forms.CharField(
        max_length=300,
        help_text="Exactly as the provider sends it, such as support-leads, /support/leads or an object id.",
        widget=forms.TextInput(_EXACT),
    )
    role = forms.ChoiceField(choices=Role.choices, initial=Role.OPERATOR)
    claim = forms.CharField(
        max_length=200,
        initial="groups",
        help_text="Where the provider puts the groups. For a nested claim, use dots: realm_access.roles.",
        widget=forms.TextInput(_EXACT),
    )

    def clean_group(self) -> str:
        return normalize_group(self.cleaned_data["group"])
