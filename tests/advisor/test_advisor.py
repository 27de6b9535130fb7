import json
import threading
from datetime import timedelta

import pytest
import time_machine
from django.db import connection

from escalations import clock
from escalations.advisor import completions
from escalations.advisor.actions import LEASE, take_lease
from escalations.advisor.completions import NoAnswer
from escalations.models import Event
from escalations.models.advisor import Advisor, Suggestion
from tests.support.advisors import ADVICE, KEY, SETTINGS, MockModel, advise, configure
from tests.support.callers import at_once, case_path, html
from tests.triage.helpers import PERMANENT, TRANSIENT

# The duty's threads see only committed rows.
pytestmark = pytest.mark.django_db(transaction=True)

SECRET = "sk-ant-api03-" + "Ab1x" * 20


@pytest.fixture
def model(settings, admin):
    settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    with MockModel() as mock:
        assert configure(admin, mock).status_code == 302
        yield mock


def suggestion_box(member, escalation):
    return member.page(case_path(escalation)).css_first("#suggestion")


def later(**span):
    return time_machine.travel(clock.now() + timedelta(**span))


def test_the_advisor_is_off_by_default(agent, admin):
    escalation = agent.escalate()
    advise()

    assert suggestion_box(admin, escalation) is None
    assert "checked" not in admin.page(SETTINGS).css_first("#id_enabled").attributes


def test_the_model_reads_the_masked_failure_once(agent, model):
    brief = {"task": f"Sync with {SECRET}"}
    operation = {"name": "fetch", "args": {"password": "hunter2hunter2"}}
    agent.attempt(brief=brief, operation=operation, error=TRANSIENT)
    agent.attempt(brief=brief, operation=operation, error=f"401 bad key {SECRET}", transcript=["Private words"])

    advise()
    advise()

    [request] = model.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert request.json["model"] == "small-model"
    record = json.loads(request.json["messages"][-1]["content"])
    assert record["task"].startswith("Sync with ")
    assert "401 bad key" in record["error"]
    assert "fetch" in record["operation"]
    assert record["earlier_failures"] == ["fetch: 503 Service Unavailable"]
    assert record["retries"] == "1 of 3 used"
    assert not any(private.encode() in request.body for private in (SECRET, "hunter2", "Private words"))


def test_a_suggestion_is_shown_as_the_models_and_fills_the_form_but_decides_nothing(agent, admin, auditor, model):
    model.reply_with(ADVICE | {"summary": "<img src=x onerror=alert(1)>"})
    escalation = agent.escalate()
    advise()

    box = suggestion_box(admin, escalation)
    assert "From small-model" in box.text()
    assert "<img src=x" in box.text()
    form = admin.page(box.css_first("a[data-prefill]").attributes["href"])
    assert ADVICE["change"] in [field.text().strip() for field in form.css("textarea")]
    assert suggestion_box(auditor, escalation).css_first("a") is None
    assert agent.poll(escalation)["state"] == "open"
    assert Event.objects.get(type="escalation.advised").data["step"] == "retry_with_modification"


@pytest.mark.parametrize(
    ("reports", "objection"),
    [
        ([{"error": PERMANENT}], "the error is permanent"),
        ([{"error": TRANSIENT}] * 4, "no retries left"),
        ([{"error": TRANSIENT, "operation": {"effect": "write"}}, {"error": TRANSIENT}], "may have taken effect"),
    ],
)
def test_a_retry_beyond_the_hard_limits_is_overruled(agent, admin, model, reports, objection):
    model.reply_with(ADVICE | {"step": "retry", "error_class": "transient"})
    escalation = [agent.attempt(**report) for report in reports][-1]["escalation"]
    advise()

    assert objection in suggestion_box(admin, escalation).text()
    assert "Resubmit unchanged" not in suggestion_box(admin, escalation).text()
    assert not suggestion_box(admin, escalation).css("a[data-prefill]")
    old_link = {"action": "resubmit", "message": Suggestion.objects.get().change}
    assert not admin.page(f"{case_path(escalation)}decide/", **old_link).css(".decision[open]")


def test_a_case_expects_no_suggestion_once_the_advisor_is_off(agent, admin, model):
    model.accepted = (503, "Busy", {})
    escalation = agent.escalate()
    advise()
    assert "small-model yet." in suggestion_box(admin, escalation).text()
    Advisor.objects.update(enabled=False)
    assert "small-model." in suggestion_box(admin, escalation).text()


def test_only_open_failures_get_advice_most_severe_first_and_three_per_incident(agent, admin, model):
    agent.escalate(kind="question", question="Which ledger?")
    admin.decide(agent.escalate())
    storm = [agent.escalate() for _ in range(5)]
    urgent = agent.escalate(error=None, severity="critical")

    advise()

    advised = Suggestion.objects.order_by("pk").values_list("escalation__public_id", flat=True)
    assert list(advised) == [escalation["id"] for escalation in (urgent, *storm[:3])]


def test_an_endpoint_without_structured_output_is_asked_again_without_it(agent, admin, model):
    model.refusals = {"response_format": "Unknown parameter: response_format"}
    model.reply_with(f"Sure!\n```json\n{json.dumps(ADVICE)}\n```")
    escalation = agent.escalate()
    advise()

    assert ADVICE["summary"] in suggestion_box(admin, escalation).text()


@pytest.mark.parametrize("body", [None, "<html>Welcome</html>", '{"choices": []}', "[" * 400_000], ids=range(4))
def test_an_unusable_answer_is_discarded_and_not_retried(agent, admin, model, body):
    model.reply_with("la " * 5000)
    model.failing = body and (200, body, {})
    escalation = agent.escalate()
    advise()
    with later(hours=1):
        advise()

    assert len(model.requests) == 1
    assert "No suggestion from small-model." in suggestion_box(admin, escalation).text()


def test_a_failing_model_is_asked_three_times_with_a_backoff(agent, admin, model):
    model.failing = (500, f"No capacity for the key {KEY}", {})
    escalation = agent.escalate()
    calls = []
    for hours in (0, 0, 1, 2, 3):
        with later(hours=hours):
            advise()
        calls.append(len(model.requests))

    assert calls == [1, 1, 2, 3, 3]
    assert "HTTP 500: No capacity" in admin.page(SETTINGS).css_first("#status").text()
    assert KEY not in admin.page(SETTINGS).html + suggestion_box(admin, escalation).html

    model.failing = None
    configure(admin, model)
    advise()
    assert ADVICE["summary"] in suggestion_box(admin, escalation).text()


def test_a_dead_model_is_reported(agent, admin, model):
    model.stop()
    escalation = agent.escalate()
    advise()

    assert "Couldn't reach 127.0.0.1" in suggestion_box(admin, escalation).text()


def test_a_model_that_never_answers_times_out(agent, admin, model, monkeypatch):
    monkeypatch.setattr(completions, "TIMEOUT_SECONDS", 0.1)
    model.answering.clear()
    escalation = agent.escalate()
    advise()

    assert "didn't answer in time" in suggestion_box(admin, escalation).text()


def test_work_goes_on_while_the_model_thinks_and_its_late_answer_is_dropped(agent, admin, model):
    thinking = threading.Event()
    model.on_request = thinking.set
    model.answering.clear()
    escalation = agent.escalate()

    def meanwhile():
        assert thinking.wait(30)
        advise()  # As another process would.
        assert agent.attempt(error=TRANSIENT)["action"] == "retry"
        admin.decide(escalation)
        model.answering.set()

    at_once(advise, meanwhile)

    assert len(model.requests) == 1
    assert not Suggestion.objects.exists()


def test_the_lease_of_a_process_that_died_expires(agent, model):
    agent.escalate()
    assert take_lease(Advisor.objects.get())
    advise()
    assert model.requests == []

    with later(seconds=LEASE.total_seconds() + 1):
        advise()

    assert len(model.requests) == 1


def test_an_address_that_is_no_longer_allowed_is_not_called_and_can_be_turned_off(agent, admin, model, settings):
    settings.OUTBOUND_ALLOW = []
    escalation = agent.escalate()
    advise()

    assert model.requests == []
    assert "AGENCY_OUTBOUND_ALLOW" in suggestion_box(admin, escalation).text()
    assert configure(admin, model, enabled="").status_code == 302


def test_turning_it_off_stops_the_calls(agent, admin, model):
    configure(admin, model, enabled="")
    agent.escalate()
    advise()

    assert model.requests == []


def test_the_key_is_encrypted_never_shown_and_kept_until_removed(admin, model):
    configure(admin, model, key="", base_url=f"{model.url}/chat/completions/?api-version=1")
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM escalations_advisor")
        assert KEY not in repr(cursor.fetchall())
    assert KEY not in admin.page(SETTINGS).html + repr(list(Event.objects.values("data")))

    trial = html(admin.pages.post(f"{SETTINGS}try/")).css_first("#trial-answer")
    assert ADVICE["summary"] in trial.text()
    assert model.requests[-1].path == "/v1/chat/completions?api-version=1"
    assert model.requests[-1].headers["authorization"] == f"Bearer {KEY}"

    configure(admin, model, key="", remove_key="on")
    model.failing = (401, "Missing key", {})
    assert "HTTP 401: Missing key" in admin.pages.post(f"{SETTINGS}try/").text
    assert "authorization" not in model.requests[-1].headers


def test_a_trial_gives_up_on_a_slow_model_and_refuses_a_second_trial_meanwhile(admin, model, monkeypatch):
    configure(admin, model)
    monkeypatch.setattr("escalations.advisor.views.TRIAL_SECONDS", 0.1)
    released = threading.Event()
    model.on_request = lambda: released.wait(5)

    assert "answer in time" in admin.pages.post(f"{SETTINGS}try/").text
    released.set()

    second = []

    def ask_during_another_trial(*args, **kwargs):
        second.append(admin.pages.post(f"{SETTINGS}try/").text)
        raise NoAnswer("Down.")

    monkeypatch.setattr("escalations.advisor.views.ask_model", ask_during_another_trial)
    assert "Down." in admin.pages.post(f"{SETTINGS}try/").text
    assert "Another trial is still waiting" in second[0]


def test_bad_settings_are_rejected_and_change_nothing(admin, model, settings):
    def form_error(**changes):
        response = configure(admin, model, **changes)
        assert response.status_code == 422
        return html(response).css_first(".errorlist").text()

    with MockModel() as another:
        assert "for another host" in form_error(base_url=another.url, key="")
    assert "whole URL" in form_error(base_url="127.0.0.1/v1")
    assert "secrets out of the URL" in form_error(base_url=model.url.replace("//", "//me:pw@"))
    assert "ASCII" in form_error(key="“quoted”")
    assert "required" in form_error(model="")
    settings.OUTBOUND_ALLOW = []
    assert "private address" in form_error(base_url=f"{model.url}/other")
    assert (Advisor.objects.get().base_url, Advisor.objects.get().key) == (model.url, KEY)
