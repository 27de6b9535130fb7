"""The pages behind one-time links: setting up, joining a queue, choosing a password. Opening one uses nothing up."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from escalations.actions import invitations, logins, users
from escalations.models import Actor, User
from escalations.queries.accounts import find_invitation, why_unusable
from escalations.web.accounts.forms import NewPasswordForm, SignUpForm, refusals_on, render_form, submitted


@login_not_required
def join(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = find_invitation(secret)
    if invitation is None:
        return _dead_link(request, "This link is unknown. Check that all of it was copied.", 404)
    if reason := why_unusable(invitation):
        return _dead_link(request, reason)

    known = request.user if isinstance(request.user, User) else None
    form = forms.Form(submitted(request)) if known else SignUpForm(submitted(request))
    if form.is_valid():
        with refusals_on(form):
            user = known or users.draft_user(form.cleaned_data["username"], form.cleaned_data["new_password1"])
            invitations.accept_invitation(invitation, user)
            if not known:
                logins.log_in(request, user)
            messages.success(request, f"You are an {invitation.role} of {invitation.queue}.")
            return redirect("/")
    return render_form(request, "accounts/join.html", form, invitation=invitation)


@login_not_required
def choose_password(request: HttpRequest, user_id: int, secret: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user is None or not default_token_generator.check_token(user, secret):
        return _dead_link(request, "This link has been used or has expired. Ask for a new one.")
    form = NewPasswordForm(submitted(request), user)
    if form.is_valid():
        with refusals_on(form):
            users.set_password(user, form.password, Actor.user(user))
            logins.log_in(request, user)
            return redirect("/")
    return render_form(request, "accounts/choose_password.html", form, person=user)


def _dead_link(request: HttpRequest, reason: str, status: int = 410) -> HttpResponse:
    return render(request, "accounts/dead_link.html", {"reason": reason}, status=status)
