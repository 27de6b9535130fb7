"""The page on which an admin edits a queue's limits."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from escalations.actions.triage_settings import change_limits
from escalations.models import Actor, Role
from escalations.web.access import PageRequest


class LimitsForm(forms.Form):
    min_confidence = forms.FloatField(
        label="Minimum confidence",
        min_value=0,
        max_value=1,
        help_text="A report with a lower confidence escalates, even a success. 0 turns this off.",
    )
    loop_length = forms.IntegerField(
        label="Loop length",
        min_value=2,
        max_value=100,
        help_text="This many failed attempts in a row that end the same way are a loop.",
    )
    attempt_cap = forms.IntegerField(
        label="Cap on failed attempts",
        min_value=1,
        max_value=100,
        help_text="A round escalates at this many, whatever retry budget its brief asks for.",
    )
    spend_cap_usd = forms.FloatField(
        label="Spending limit, in US dollars",
        required=False,
        min_value=0,
        max_value=1_000_000,
        help_text="A round escalates once its reported cost is over this. Leave it empty for no limit.",
    )
    claim_minutes = forms.IntegerField(
        label="Length of a claim, in minutes",
        min_value=1,
        max_value=24 * 60,
        help_text="Then the claim lapses, and paging resumes.",
    )
    supervisor_timeout_seconds = forms.IntegerField(
        label="Supervisor timeout, in seconds",
        min_value=1,
        max_value=24 * 3600,
        help_text="An escalation that a supervisor hasn't decided by then goes one level up.",
    )


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    current = {field: getattr(queue, field) for field in LimitsForm.base_fields}
    form = LimitsForm(request.POST if request.method == "POST" else None, initial=current)
    if form.is_valid():
        change_limits(queue, Actor.user(request.user), form.cleaned_data)
        messages.success(request, "Limits saved.")
        return redirect("queue-limits", queue.name)
    return render(request, "triage/limits.html", {"queue": queue, "form": form}, status=422 if form.errors else 200)
