"""The page on which an admin sets up a queue's model advisor."""

import threading
from typing import Any

import httpx
from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from escalations import triage
from escalations.actions.advisor import configure_advisor
from escalations.documents.redaction import redact_text
from escalations.duties.completions import NoAnswer, consult
from escalations.models import Actor, Queue, Role
from escalations.models.advisor import Advisor
from escalations.oncall.failures import InvalidTarget
from escalations.oncall.http import clean_url
from escalations.triage.advice import STEPS, UnusableAnswer
from escalations.triage.situation import Situation
from escalations.triage.types import Limits, Report, Round
from escalations.web.access import PageRequest

SAMPLE = Report(
    brief={"task": "Summarise last quarter's support tickets"},
    operation={"name": "chat"},
    error={"message": "This model's maximum context length is 8192 tokens, but the messages hold 31044 tokens."},
)

# A trial holds one of the few threads that serve pages, so it is short, and a process runs one at a time.
TRIAL_SECONDS = 20.0
_trial = threading.Lock()


class AdvisorForm(forms.Form):
    enabled = forms.BooleanField(label="Ask the model about this queue's open failures", required=False)
    base_url = forms.CharField(
        label="Base URL",
        max_length=500,
        widget=forms.URLInput(attrs={"placeholder": "https://models.example.com/v1"}),
        help_text="Any OpenAI-compatible endpoint. A private address must be listed in AGENCY_OUTBOUND_ALLOW.",
    )
    model = forms.CharField(max_length=200)
    key = forms.CharField(
        label="API key",
        required=False,
        max_length=4000,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again. A local server may need none.",
    )
    remove_key = forms.BooleanField(label="Remove the saved key", required=False)

    def __init__(self, data: QueryDict | None, saved: Advisor) -> None:
        super().__init__(data, initial={"enabled": saved.enabled, "base_url": saved.base_url, "model": saved.model})
        self.saved = saved
        if saved.key:
            self.fields["key"].help_text = "A key is saved. Leave this empty to keep it."
        else:
            del self.fields["remove_key"]

    def clean_base_url(self) -> str:
        url: str = self.cleaned_data["base_url"]
        if url == self.saved.base_url:  # So that it can be turned off, even if its address is no longer allowed.
            return url
        try:
            clean_url(url)
        except InvalidTarget as error:
            raise forms.ValidationError(str(error)) from None
        if httpx.URL(url).userinfo or redact_text(url) != url:
            raise forms.ValidationError("Leave secrets out of the URL. The key has a field of its own.")
        return url

    def clean_key(self) -> str:
        key: str = self.cleaned_data["key"].removeprefix("Bearer ").strip()
        if not (key.isascii() and key.isprintable()):
            raise forms.ValidationError("A key holds only plain ASCII characters. Copy it again.")
        return key

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        keeps_key = not data.pop("remove_key", False) and not data.get("key")
        if keeps_key and self.saved.key and not self.errors:
            data["key"] = self.saved.key
            # Otherwise any admin could read the key, by pointing the advisor at a server of their own.
            if _origin(data["base_url"]) != _origin(self.saved.base_url):
                self.add_error("key", "The saved key is for another host. Enter a key for this one, or remove it.")
        return data


def _origin(url: str) -> tuple[str, bytes]:
    parsed = httpx.URL(url)
    return parsed.scheme, parsed.netloc


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    advisor = Advisor.objects.filter(queue=queue).first() or Advisor(queue=queue)
    form = AdvisorForm(request.POST if request.method == "POST" else None, advisor)
    if not form.is_valid():
        return _page(request, queue, form)
    advisor = configure_advisor(queue, Actor.user(request.user), **form.cleaned_data)
    messages.success(request, f"Saved. The advisor is {'on' if advisor.enabled else 'off'}.")
    return redirect("queue-advisor", queue.name)


@require_POST
def try_sample(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    advisor = get_object_or_404(Advisor, queue=queue)
    form = AdvisorForm(None, advisor)
    situation = Situation(SAMPLE, triage.assess(SAMPLE), Round(), Limits())
    if not _trial.acquire(blocking=False):
        return _page(request, queue, form, problem="Another trial is still waiting for its answer. Try again shortly.")
    try:
        advice = consult(advisor, situation, "requested", seconds=TRIAL_SECONDS)
    except (NoAnswer, UnusableAnswer) as error:
        return _page(request, queue, form, problem=str(error))
    finally:
        _trial.release()
    return _page(request, queue, form, advice=advice, step_label=STEPS[advice.step])


def _page(request: PageRequest, queue: Queue, form: AdvisorForm, **trial: object) -> HttpResponse:
    context = {"queue": queue, "advisor": form.saved, "form": form, "sample": SAMPLE, **trial}
    return render(request, "advisor/settings.html", context, status=422 if form.errors else 200)
