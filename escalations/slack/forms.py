import re
from typing import Any

from django import forms
from django.http import QueryDict

from escalations.models.slack import SlackApp

# What each of Slack's secrets looks like, so that one in the wrong field can be named.
_KINDS = {
    "a bot token": r"xoxb-[A-Za-z0-9-]+",
    "an app-level token": r"xapp-[A-Za-z0-9-]+",
    "a signing secret": r"[0-9a-f]{32}",
    "a user token": r"xoxp-.+",
    "a rotating or configuration token": r"xoxe[.-].+",
    "an incoming webhook’s URL": r"https://hooks\.slack\.com/.+",
}


class SecretField(forms.CharField):
    def __init__(self, label: str, kind: str, shape: str, where: str) -> None:
        widget = forms.PasswordInput({"autocomplete": "new-password"})
        super().__init__(label=label, max_length=500, widget=widget, help_text=f"It {shape}. {where}")
        self._kind = kind
        self._expected = f"This field takes {kind}, which {shape}."

    def to_python(self, value: Any) -> str:
        """Accept a secret as it is pasted from a header or an environment file."""
        return re.sub(r"^(Bearer |(export )?[A-Z_]+=)", "", super().to_python(value) or "").strip("\"'` ")

    def validate(self, value: str) -> None:
        super().validate(value)
        kind = next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, value)), None)
        if value and kind != self._kind:
            raise forms.ValidationError(f"That is {kind}. {self._expected}" if kind else self._expected)


class TokensForm(forms.Form):
    bot_token = SecretField("Bot token", "a bot token", "starts with xoxb-", "Find it under OAuth & Permissions.")
    app_token = SecretField(
        "App-level token",
        "an app-level token",
        "starts with xapp-",
        "Make it under Basic Information, App-Level Tokens.",
    )
    signing_secret = SecretField(
        "Signing secret",
        "a signing secret",
        "has 32 hexadecimal digits",
        "Find it under Basic Information, App Credentials. The client secret looks the same, but won’t work.",
    )

    def __init__(self, data: QueryDict | None, saved: SlackApp | None, *, socket_mode: bool) -> None:
        super().__init__(data)
        del self.fields["signing_secret" if socket_mode else "app_token"]
        self._saved = {name: secret for name in self.fields if (secret := getattr(saved, name, ""))}
        for name in self._saved:
            self.fields[name].required = False
            self.fields[name].help_text = "One is saved. Leave this empty to keep it."

    def clean(self) -> dict[str, Any]:
        return self._saved | {name: secret for name, secret in self.cleaned_data.items() if secret}


class SlackChannelForm(forms.Form):
    target = forms.CharField(
        label="Channel link or ID",
        max_length=500,
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}),
        help_text="In Slack, right-click the channel and copy its link.",
    )
    name = forms.CharField(label="Name (optional)", max_length=100, required=False)
