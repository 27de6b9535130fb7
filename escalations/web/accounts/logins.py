"""Logging in and out."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from escalations.actions import logins
from escalations.models import User
from escalations.queries.accounts import has_admin
from escalations.web.accounts.forms import LoginForm


class Login(LoginView):
    template_name = "accounts/login.html"
    authentication_form = LoginForm
    http_method_names = ["get", "head", "post"]

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(has_admin=has_admin(), **context)

    def form_valid(self, form: Any) -> HttpResponse:
        logins.log_in(self.request, form.get_user())
        return redirect(self.get_success_url())

    def form_invalid(self, form: Any) -> HttpResponse:
        # django-axes leaves both on the request. It counts no try that is made during a lockout.
        locked_out = getattr(self.request, "axes_locked_out", False)
        if getattr(self.request, "axes_failures_since_start", None):
            logins.note_failed_login(self.request, form.named, locked_out=locked_out)
        if not locked_out:
            return super().form_invalid(form)
        seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
        context = self.get_context_data(form=form, lockout_minutes=seconds // 60)
        return self.render_to_response(context, status=429, headers={"Retry-After": seconds})


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def logout(request: HttpRequest) -> HttpResponse:
    if isinstance(request.user, User):
        if request.method != "POST":
            return render(request, "accounts/logout.html")
        logins.log_out(request, request.user)
        messages.success(request, "You are logged out.")
    return redirect("login")
