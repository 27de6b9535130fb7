import threading

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_POST

from escalations import triage
from escalations.accounts.middleware import PageRequest
from escalations.advisor.actions import configure_advisor
from escalations.advisor.completions import NoAnswer, ask_model
from escalations.advisor.forms import AdvisorForm
from escalations.lib.forms import post_data, render_form
from escalations.models import Actor, Queue, Role
from escalations.models.advisor import Advisor
from escalations.triage.advice import STEPS, UnusableAnswer
from escalations.triage.state import TriageState
from escalations.triage.types import AttemptInput, Limits, Round

SAMPLE = AttemptInput(
    brief={"task": "Summarise last quarter's support tickets"},
    operation={"name": "chat"},
    error={"message": "This model's maximum context length is 8192 tokens, but the messages hold 31044 tokens."},
)

# A trial occupies one of the few page threads, so it is short and each process runs one at a time.
TRIAL_SECONDS = 20.0
_trial_lock = threading.Lock()


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: PageRequest, name: str) -> HttpResponse:
    queue = request.member.queue(name, Role.ADMIN)
    advisor = Advisor.objects.filter(queue=queue).first() or Advisor(queue=queue)
    form = AdvisorForm(post_data(request), advisor)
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
    state = TriageState(SAMPLE, triage.assess(SAMPLE), Round(), Limits())
    if not _trial_lock.acquire(blocking=False):
        return _page(request, queue, form, problem="Another trial is still waiting for its answer. Try again shortly.")
    try:
        advice = ask_model(advisor, state, "requested", seconds=TRIAL_SECONDS)
    except (NoAnswer, UnusableAnswer) as error:
        return _page(request, queue, form, problem=str(error))
    finally:
        _trial_lock.release()
    return _page(request, queue, form, advice=advice, step_label=STEPS[advice.step])


def _page(request: PageRequest, queue: Queue, form: AdvisorForm, **trial: object) -> HttpResponse:
    return render_form(request, "advisor/settings.html", form, queue=queue, advisor=form.saved, sample=SAMPLE, **trial)
