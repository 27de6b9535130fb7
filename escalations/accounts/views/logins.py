"""Logging in and out, and one-time links."""

import math
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.tokens import default_token_generator
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from escalations import clock
from escalations.accounts.actions import invitations, lockouts, users
from escalations.accounts.addresses import client_address_key
from escalations.accounts.forms import LoginForm, NewPasswordForm, SignUpForm
from escalations.accounts.names import MAX_LENGTH
from escalations.accounts.queries import (
    find_invitation,
    has_admin,
    invitation_error,
    locked_out_addresses,
    passwords_are_on,
)
from escalations.lib.forms import errors_on, post_data, render_form
from escalations.models import Actor, User

_PASSWORDS_OFF = "Password login is turned off. Use single sign-on."


class Login(LoginView):
    template_name = "accounts/login.html"
    authentication_form = LoginForm
    http_method_names = ["get", "head", "post"]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(has_admin=has_admin(), **_ways_in(), **context)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not passwords_are_on():
            messages.error(request, _PASSWORDS_OFF)
            return self.render_to_response(self.get_context_data(form=None), status=403)
        return self._refuse_locked_out_address() or super().post(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        users.log_in(self.request, form.get_user())
        return redirect(self.get_success_url())

    def form_invalid(self, form: Any) -> HttpResponse:
        # django-axes sets both attributes. It doesn't count logins during a lockout.
        locked_out = getattr(self.request, "axes_locked_out", False)
        if getattr(self.request, "axes_failures_since_start", None):
            lockouts.record_failed_login(self.request, form.named_user, name_locked_out=locked_out)
            if refusal := self._refuse_locked_out_address():
                return refusal
        if locked_out:
            return self._refuse(settings.AXES_COOLOFF_TIME.total_seconds())
        return super().form_invalid(form)

    def _refuse_locked_out_address(self) -> HttpResponse | None:
        lockout = locked_out_addresses().filter(address=client_address_key(self.request)).first()
        if lockout is None:
            return None
        return self._refuse((lockout.failures_expire_at - clock.now()).total_seconds(), lockout.address)

    def _refuse(self, seconds: float, address: str = "") -> HttpResponse:
        seconds = max(1, math.ceil(seconds))
        # Unbound, because rendering a bound form would validate it, which hashes the password.
        form = LoginForm(self.request, initial={"username": self.request.POST.get("username", "")[:MAX_LENGTH]})
        context = self.get_context_data(form=form, lockout_minutes=math.ceil(seconds / 60), locked_address=address)
        return self.render_to_response(context, status=429, headers={"Retry-After": seconds})


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def logout(request: HttpRequest) -> HttpResponse:
    if isinstance(request.user, User):
        if request.method != "POST":
            return render(request, "accounts/logout.html")
        users.log_out(request, request.user)
        messages.success(request, "You are logged out.")
    return redirect("login")


@login_not_required
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = find_invitation(secret)
    if invitation is None:
        return _dead_link(request, "This link is unknown. Check that all of it was copied.", 404)
    if reason := invitation_error(invitation):
        return _dead_link(request, reason)

    current_user = request.user if isinstance(request.user, User) else None
    context = {"invitation": invitation, "secret": secret, **_ways_in()}
    if not current_user and not context["passwords_are_on"]:
        return render(request, "accounts/join.html", context, status=403 if request.method == "POST" else 200)
    form = forms.Form(post_data(request)) if current_user else SignUpForm(post_data(request))
    if form.is_valid():
        with errors_on(form):
            user = current_user or users.build_user(form.cleaned_data["username"], form.cleaned_data["new_password1"])
            invitations.accept_invitation(invitation, user)
            if not current_user:
                users.log_in(request, user)
            messages.success(request, f"You are an {invitation.role} of {invitation.queue}.")
            return redirect("desk")
    return render_form(request, "accounts/join.html", form, **context)


@login_not_required
def choose_password(request: HttpRequest, user_id: int, secret: str) -> HttpResponse:
    if not passwords_are_on():
        return _dead_link(request, _PASSWORDS_OFF, 403)
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user is None or not default_token_generator.check_token(user, secret):
        return _dead_link(request, "This link has been used or has expired. Ask for a new one.")
    form = NewPasswordForm(post_data(request), user)
    if form.is_valid():
        with errors_on(form):
            users.set_password(user, form.cleaned_data["new_password1"], Actor.user(user))
            users.log_in(request, user)
            return redirect("desk")
    return render_form(request, "accounts/choose_password.html", form, person=user)


def _ways_in() -> dict[str, Any]:
    return {"has_sso": bool(settings.OIDC_ISSUER), "passwords_are_on": passwords_are_on()}


def _dead_link(request: HttpRequest, reason: str, status: int = 410) -> HttpResponse:
    return render(request, "accounts/dead_link.html", {"reason": reason}, status=status)
