from contextlib import suppress

from django import forms

from escalations.attachments.parsing.items import Unusable
from escalations.attachments.parsing.links import clean_url
from escalations.models.attachments import TraceTemplate

_PLACEHOLDER = TraceTemplate.PLACEHOLDER


class TraceTemplateForm(forms.Form):
    url = forms.CharField(
        label="URL of a trace",
        required=False,
        max_length=2_000,
        help_text=f"Put {_PLACEHOLDER} where the id goes. Leave it empty to show ids without a link.",
        widget=forms.TextInput({"inputmode": "url", "spellcheck": "false", "autocapitalize": "off"}),
    )

    def clean_url(self) -> str:
        # A browser's address bar encodes the braces.
        url: str = self.cleaned_data["url"].replace("%7Btrace_id%7D", _PLACEHOLDER)
        if not url:
            return ""
        if _PLACEHOLDER not in url:
            raise forms.ValidationError(f"The URL must contain {_PLACEHOLDER}, which stands for each trace’s id.")
        with suppress(Unusable):
            if _PLACEHOLDER in (cleaned := clean_url(url)):
                return cleaned
        raise forms.ValidationError(
            f"Give a whole URL that starts with https:// or http://, and has {_PLACEHOLDER} after its host."
        )
