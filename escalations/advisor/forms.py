from typing import Any

import httpx
from django import forms
from django.http import QueryDict

from escalations.lib.outbound.errors import InvalidTarget
from escalations.lib.outbound.http import clean_url
from escalations.lib.redaction import redact_text
from escalations.models.advisor import Advisor


class AdvisorForm(forms.Form):
    enabled = forms.BooleanField(label="Ask the model about this queue's open failures", required=False)
    base_url = forms.CharField(
        label="Base URL",
        max_length=500,
        widget=forms.URLInput(attrs={"placeholder": "https://models.example.com/v1"}),
        help_text="Any OpenAI-compatible endpoint. A private address must be listed in AGENCY_OUTBOUND_ALLOW.",
    )
    model = forms.CharField(max_length=200)
    key = forms.CharField(
        label="API key",
        required=False,
        max_length=4000,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again. A local server may need none.",
    )
    remove_key = forms.BooleanField(label="Remove the saved key", required=False)

    def __init__(self, data: QueryDict | None, saved: Advisor) -> None:
        super().__init__(data, initial={"enabled": saved.enabled, "base_url": saved.base_url, "model": saved.model})
        self.saved = saved
        if saved.key:
            self.fields["key"].help_text = "A key is saved. Leave this empty to keep it."
        else:
            del self.fields["remove_key"]

    def clean_base_url(self) -> str:
        url: str = self.cleaned_data["base_url"]
        if url == self.saved.base_url:  # It can be turned off even if its address is no longer allowed.
            return url
        try:
            clean_url(url)
        except InvalidTarget as error:
            raise forms.ValidationError(str(error)) from None
        if httpx.URL(url).userinfo or redact_text(url) != url:
            raise forms.ValidationError("Leave secrets out of the URL. The key has a field of its own.")
        return url

    def clean_key(self) -> str:
        key: str = self.cleaned_data["key"].removeprefix("Bearer ").strip()
        if not (key.isascii() and key.isprintable()):
            raise forms.ValidationError("A key holds only plain ASCII characters. Copy it again.")
        return key

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        keeps_key = not data.pop("remove_key", False) and not data.get("key")
        if keeps_key and self.saved.key and not self.errors:
            data["key"] = self.saved.key
            # Otherwise any admin could read the key, by pointing the advisor at a server of their own.
            if _origin(data["base_url"]) != _origin(self.saved.base_url):
                self.add_error("key", "The saved key is for another host. Enter a key for this one, or remove it.")
        return data


def _origin(url: str) -> tuple[str, bytes]:
    parsed = httpx.URL(url)
    return parsed.scheme, parsed.netloc
