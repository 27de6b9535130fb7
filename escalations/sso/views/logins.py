"""Going to the provider and coming back, to log in or to link an account."""

import logging
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from escalations.accounts.actions import users
from escalations.accounts.middleware import PageRequest
from escalations.accounts.queries import find_invitation, invitation_error, passwords_are_on
from escalations.lib.exceptions import Invalid
from escalations.lib.forms import errors_as_messages
from escalations.models.queues import Invitation
from escalations.sso.actions import identities
from escalations.sso.claims import Claims
from escalations.sso.exceptions import NoAccess, SignOnFailed

logger = logging.getLogger(__name__)

CLAIMS_KEY = "sso_claims"  # In the session, to help an admin write mappings.
_MAX_NEXT_LENGTH = 2000
_PENDING_SESSION_SECONDS = 15 * 60


@login_not_required
@require_http_methods(["GET", "POST"])
def log_in(request: HttpRequest) -> HttpResponse:
    if request.method == "GET":  # This address stays in the browser when the provider is down.
        return redirect("login")
    purpose: dict[str, Any] = {"next": _safe_next(request)}
    if secret := request.POST.get("invitation"):
        invitation = find_invitation(secret)
        if reason := invitation_error(invitation) if invitation else "This link is unknown.":
            return render(request, "accounts/dead_link.html", {"reason": reason}, status=410)
        purpose["invitation"] = invitation and invitation.pk
    return _go_to_provider(request, purpose)


@require_http_methods(["GET", "POST"])
def link(request: PageRequest) -> HttpResponse:
    if request.method == "GET":  # A login leads here if the session had expired.
        return redirect("profile")
    return _go_to_provider(request, {"link": request.user.pk})


@require_POST
def unlink(request: PageRequest) -> HttpResponse:
    with errors_as_messages(request):
        identities.unlink_own(request.user)
        request.session.pop(CLAIMS_KEY, None)
        messages.success(request, "Single sign-on is unlinked. From now on, log in with your password.")
    return redirect("profile")


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        return _not_set_up(request)
    from escalations.sso import provider

    purpose: dict[str, Any] = {}
    try:
        state = provider.take_state(request)
        purpose = state["data"]
        claims = provider.finish(request, state)
        return _finish_link(request, claims, purpose) if "link" in purpose else _finish_login(request, claims, purpose)
    except SignOnFailed as error:
        return _failed(request, error, purpose)
    except Invalid as invalid:
        return _failed(request, SignOnFailed(str(invalid), 409), purpose)


def _go_to_provider(request: HttpRequest, purpose: dict[str, Any]) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        return _not_set_up(request)
    from escalations.sso import provider

    try:
        url = provider.begin(request, purpose)
    except SignOnFailed as error:
        return _failed(request, error, purpose)
    if not request.user.is_authenticated:
        request.session.set_expiry(_PENDING_SESSION_SECONDS)
    # Not a redirect: Chrome applies the CSP's form-action to every redirect that follows a form, the provider's too.
    return render(request, "sso/leaving.html", {"url": url})


def _finish_login(request: HttpRequest, claims: Claims, purpose: dict[str, Any]) -> HttpResponse:
    invitation = Invitation.objects.get(pk=purpose["invitation"]) if "invitation" in purpose else None
    try:
        user, warnings = identities.admit(claims, invitation, request.META.get("REMOTE_ADDR", ""))
    except NoAccess as error:
        if error.user and error.user == request.user:
            users.log_out(request, error.user)
        context = {
            "refusal": error.refusal,
            "name": claims.label,
            "rows": claims.values.items(),
            "back": _back_url(request, purpose),
            "passwords_are_on": passwords_are_on(),
        }
        return render(request, "sso/no_access.html", context, status=403)
    users.log_in(request, user, method="sso")
    _remember(request, claims, warnings)
    return redirect(purpose["next"])


def _finish_link(request: Any, claims: Claims, purpose: dict[str, Any]) -> HttpResponse:
    if purpose["link"] != request.user.pk:
        raise SignOnFailed("You are no longer logged in to the account that you began to link.", 400)
    warnings = identities.link_own(request.user, claims)
    messages.success(request, f"Your account is linked to {claims.label}.")
    _remember(request, claims, warnings)
    return redirect("profile")


def _remember(request: HttpRequest, claims: Claims, warnings: list[str]) -> None:
    request.session[CLAIMS_KEY] = list(claims.values.items())
    for warning in warnings:
        messages.warning(request, warning)


def _safe_next(request: HttpRequest) -> str:
    url = request.POST.get("next", "")
    is_safe = len(url) <= _MAX_NEXT_LENGTH and url_has_allowed_host_and_scheme(
        url, request.get_host(), request.is_secure()
    )
    return url if is_safe and url.startswith(("/", "http://", "https://")) else reverse("desk")


def _back_url(request: HttpRequest, purpose: dict[str, Any]) -> str:
    if request.user.is_authenticated:
        return reverse("profile" if "link" in purpose else "desk")
    return reverse("login") + (f"?{urlencode({'next': purpose['next']})}" if "next" in purpose else "")


def _not_set_up(request: HttpRequest) -> HttpResponse:
    messages.error(request, "Single sign-on isn't set up on this server.")
    return redirect("profile" if request.user.is_authenticated else "login")


def _failed(request: HttpRequest, error: SignOnFailed, purpose: dict[str, Any]) -> HttpResponse:
    if error.status >= 500:
        logger.warning("Single sign-on failed: %s", str(error))  # An exception is logged without its text.
    context = {"reason": str(error), "back": _back_url(request, purpose), "was_invited": "invitation" in purpose}
    response = render(request, "sso/failed.html", context, status=error.status)
    response._has_been_logged = True  # type: ignore[attr-defined]  # Or Django would log a 502 as its own error.
    return response
