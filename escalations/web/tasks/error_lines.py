"""A queue's own "errors that contain this text are of this class" lines, and a box to try a message."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from escalations.actions.triage_settings import add_error_line, remove_error_line
from escalations.documents.redaction import redact_text
from escalations.models import Actor, Queue, Role
from escalations.queries.tasks import recent_ambiguity
from escalations.refusals import Invalid
from escalations.triage.errors import diagnose
from escalations.web.access import PageRequest


class LineForm(forms.Form):
    text = forms.CharField(
        label="Errors that contain",
        min_length=3,
        max_length=200,
        help_text="Plain text, in any letter case. Leave out ids, times and whatever else varies.",
    )
    classed_as = forms.ChoiceField(
        label="Are",
        widget=forms.RadioSelect,
        choices=[
            ("transient", "Transient: the same call is likely to work later"),
            ("validation", "Validation: the call needs other input"),
            ("permanent", "Permanent: no retry helps"),
        ],
    )

    def clean_text(self) -> str:
        text: str = self.cleaned_data["text"]
        if not text.isprintable():
            raise forms.ValidationError("Give one line, without tabs or other control characters.")
        if redact_text(text) != text:
            raise forms.ValidationError("This holds a secret. Errors are masked first, so it would never match.")
        return text


class TrialForm(forms.Form):
    message = forms.CharField(
        label="An error message or traceback",
        max_length=200_000,
        widget=forms.Textarea(attrs={"rows": 4, "class": "mono"}),
        help_text="It isn't stored.",
    )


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
    return render(request, "triage/error_lines.html", context | shown, status=status)
