"""A user's own name, password and tokens."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from escalations.accounts.actions import tokens, users
from escalations.accounts.forms import PasswordChangeForm, RenameForm
from escalations.accounts.middleware import PageRequest
from escalations.accounts.queries import active_tokens, can_use_password, passwords_are_on
from escalations.accounts.views.lists import list_url, search
from escalations.lib.forms import errors_on, post_data, render_form
from escalations.lib.links import absolute_url
from escalations.lib.pagination import page_or_404
from escalations.models import Actor, Token
from escalations.submissions.receipts import attach_secret


def profile(request: PageRequest) -> HttpResponse:
    form = RenameForm(post_data(request), initial={"username": request.user.username})
    if form.is_valid():
        with errors_on(form):
            users.rename_user(request.user, form.cleaned_data["username"])
            messages.success(request, "Your name is saved.")
            return redirect("profile")
    issuer = settings.OIDC_ISSUER
    identity = request.user.identities.filter(issuer=issuer).first() if issuer else None
    context = {"has_sso": bool(issuer), "identity": identity, "can_unlink": can_use_password(request.user)}
    return render_form(request, "accounts/profile.html", form, **context)


def change_password(request: PageRequest) -> HttpResponse:
    if not can_use_password(request.user):
        status = 403 if request.method == "POST" else 200
        return render(request, "accounts/password.html", {"passwords_are_on": passwords_are_on()}, status=status)
    form = PasswordChangeForm(post_data(request), request.user)
    if form.is_valid():
        with errors_on(form):
            users.set_password(request.user, form.cleaned_data["new_password1"], Actor.user(request.user))
            update_session_auth_hash(request, request.user)
            messages.success(request, "Your password is changed, and your other sessions are logged out.")
            return redirect("profile")
    return render_form(request, "accounts/password.html", form)


def my_tokens(request: PageRequest) -> HttpResponse:
    # No redirect after the POST: that would mean storing the new token.
    secret = tokens.create_token(request.user, Actor.user(request.user)) if request.method == "POST" else None
    url = absolute_url(reverse("api:list_escalations"), request)
    curl = f'curl "{url}?state=open" \\\n  -H "Authorization: Bearer {secret}"'
    page = page_or_404(request, search(request, active_tokens().filter(user=request.user), "hint"))
    context = {"page": page, "secret": secret, "curl": curl}
    response = render(request, "accounts/my_tokens.html", context)
    if secret:
        summary = f"Your token that ends in {secret[-4:]} was created."
        attach_secret(response, secret, label="The token", summary=summary, next_url=request.path)
    return response


@require_POST
def revoke_my_token(request: PageRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=token_id, user=request.user)
    tokens.revoke_token(token, Actor.user(request.user))
    messages.success(request, f"The token that ends in {token.hint} is revoked.")
    return redirect(list_url(request, "my-tokens"))
