import re
from typing import Any

from django import forms
from django.contrib.auth import password_validation
from django.contrib.auth.forms import AuthenticationForm, UsernameField
from django.utils.crypto import salted_hmac

from escalations.accounts.fields import AgentField
from escalations.accounts.middleware import PageRequest
from escalations.accounts.names import MAX_LENGTH
from escalations.accounts.queries import find_user
from escalations.lib.forms import post_data
from escalations.models import Agent, Role, User


def _password(label: str, autocomplete: str = "new-password", help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, help_text=help_text)


class LoginForm(AuthenticationForm):
    username = UsernameField(label="User name", widget=forms.TextInput({"autofocus": True}))
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "The user name or password is wrong."}
    named_user: User | None = None

    def clean_username(self) -> str:
        """Normalise the name, so that all its spellings share one lockout.

        django-axes stores the result. An unknown name is often a password, so it is counted under a digest.
        """
        name: str = self.cleaned_data["username"]
        self.named_user = find_user(name)
        if self.named_user:
            return self.named_user.username
        # No username has a colon, so nobody can log in with the digest.
        return "unknown:" + salted_hmac("escalations.unknown-name", name.lower(), algorithm="sha256").hexdigest()


class NewPasswordForm(forms.Form):
    new_password1 = _password("New password", help_text="At least 8 characters, and not a common one.")
    new_password2 = _password("New password again")

    def __init__(self, data: Any, user: User | None = None) -> None:
        super().__init__(data)
        self.user = user

    def clean_new_password1(self) -> str:
        password: str = self.cleaned_data["new_password1"]
        user = self.user or User(username=self.cleaned_data.get("username", ""))
        password_validation.validate_password(password, user)
        return password

    def clean_new_password2(self) -> None:
        if self.cleaned_data["new_password2"] != self.data.get("new_password1"):
            raise forms.ValidationError("The two passwords differ.")


class PasswordChangeForm(NewPasswordForm):
    old_password = _password("Current password", "current-password")
    field_order = ["old_password"]

    def clean_old_password(self) -> None:
        if not (self.user and self.user.check_password(self.cleaned_data["old_password"])):
            raise forms.ValidationError("This isn't your current password.")


class SignUpForm(NewPasswordForm):
    username = UsernameField(label="User name", max_length=MAX_LENGTH, widget=forms.TextInput({"autofocus": True}))
    new_password1 = _password("Password", help_text="At least 8 characters, and not a common one.")
    new_password2 = _password("Password again")
    field_order = ["username"]


class RenameForm(forms.Form):
    username = UsernameField(
        label="User name",
        max_length=MAX_LENGTH,
        help_text="You log in with it. What you have done so far keeps the name that you had then.",
    )


class QueueForm(forms.Form):
    name = forms.CharField(max_length=MAX_LENGTH, help_text="You become its admin. The name can't be changed.")


class AgentForm(forms.Form):
    name = forms.CharField(
        label="Agent's name",
        max_length=MAX_LENGTH,
        help_text="A new name registers an agent. A known one gets one more token.",
        widget=forms.TextInput({"placeholder": "billing-bot", "autocapitalize": "none", "autocomplete": "off"}),
    )


class InvitationForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.OPERATOR)
    label = forms.CharField(
        label="For (optional)", max_length=MAX_LENGTH, required=False, help_text="A reminder that only admins see."
    )


class SupervisorForm(forms.Form):
    def __init__(self, request: PageRequest, agent: Agent) -> None:
        others = agent.queue.agents.exclude(pk=agent.pk)
        data = post_data(request)
        if data and (pk := data.get("supervisor")):  # Release 1.0.0's form sent an id.
            names = others.filter(pk=pk).values_list("name", flat=True) if re.fullmatch(r"[0-9]{1,18}", pk) else []
            data = {"supervisor_name": next(iter(names), pk)}
        super().__init__(data, initial={"supervisor_name": agent.supervisor})
        self.fields["supervisor_name"] = AgentField(
            others,
            label="Supervisor",
            placeholder="None: straight to the people",
            help_text="An agent's name. It gets this agent's failures and questions first. "
            "Approvals always go to the people.",
            error_messages={"invalid_choice": "A supervisor must be another agent of the same queue."},
        )
