"""A queue's own "errors that contain this text are of this class" lines, and a box to try a message."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from escalations.accounts.middleware import PageRequest
from escalations.intake.actions.triage_settings import add_error_line, change_limits, remove_error_line
from escalations.intake.forms import LimitsForm, LineForm, TrialForm
from escalations.intake.queries import recent_ambiguity
from escalations.lib.exceptions import Invalid
from escalations.lib.forms import post_data
from escalations.lib.redaction import redact_text
from escalations.models import Actor, Queue, Role
from escalations.triage.errors import diagnose


@require_safe
def show(request: PageRequest, name: str) -> HttpResponse:
    return _page(request, request.member.queue(name, Role.ADMIN))


@require_POST
def add(request: PageRequest, name: str) -> HttpResponse:
    queue, form = request.member.queue(name, Role.ADMIN), LineForm(request.POST)
    if form.is_valid():
        try:
            add_error_line(queue, Actor.user(request.user), form.cleaned_data["text"], form.cleaned_data["classed_as"])
        except Invalid as refusal:
            form.add_error("text", str(refusal))
    if form.errors:
        return _page(request, queue, status=422, line_form=form)
    messages.success(request, "Line added. It holds from the next report on.")
    return redirect("queue-error-lines", queue.name)


@require_POST
def remove(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    remove_error_line(queue, Actor.user(request.user), request.POST.get("text", ""))
    messages.success(request, "Line removed.")
    return redirect("queue-error-lines", queue.name)


@require_POST
def try_message(request: PageRequest, name: str) -> HttpResponse:
    """A POST, though it changes nothing: an error may hold secrets, and URLs are logged."""
    queue, form = request.member.queue(name, Role.ADMIN), TrialForm(request.POST)
    if not form.is_valid():
        return _page(request, queue, status=422, trial_form=form)
    diagnosis = diagnose({"message": redact_text(form.cleaned_data["message"])}, queue.error_lines)
    by_own_line = [diagnosis.matched, diagnosis.error_class] in queue.error_lines
    return _page(request, queue, trial_form=form, diagnosis=diagnosis, by_own_line=by_own_line)


def _page(request: PageRequest, queue: Queue, status: int = 200, **shown: object) -> HttpResponse:
    context = {
        "queue": queue,
        "line_form": LineForm(),
        "trial_form": TrialForm(),
        "ambiguity": recent_ambiguity([queue.pk]),
    }
    return render(request, "intake/error_lines.html", context | shown, status=status)


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    current = {field: getattr(queue, field) for field in LimitsForm.base_fields}
    form = LimitsForm(post_data(request), initial=current)
    if form.is_valid():
        change_limits(queue, Actor.user(request.user), form.cleaned_data)
        messages.success(request, "Limits saved.")
        return redirect("queue-limits", queue.name)
    return render(request, "intake/limits.html", {"queue": queue, "form": form}, status=422 if form.errors else 200)
