"""The advisor adapts to what each kind of endpoint accepts, and names the real cause when it gets no advice."""

import json
import threading
from datetime import timedelta

import pytest
import time_machine

from escalations import clock
from escalations.advisor.actions import configure_advisor
from escalations.advisor.completions import MAX_RESPONSE_BYTES
from escalations.duties import DUTIES
from escalations.models import Actor
from escalations.models.advisor import Suggestion
from tests.support.advisors import ADVICE, KEY, MockModel, advise, configure, wait_for_advisors
from tests.support.callers import case_path
from tests.support.servers import eventually

pytestmark = pytest.mark.django_db(transaction=True)

ANSWER = json.dumps(ADVICE)


@pytest.fixture
def model(settings, admin):
    settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    with MockModel() as mock:
        configure(admin, mock)
        yield mock


@pytest.fixture
def ask(agent, admin, model):
    """Escalate a failure, run the advisor and return what the case says."""

    def ask():
        escalation = agent.escalate()
        advise()
        return admin.page(case_path(escalation)).css_first("#suggestion").text()

    return ask


def completion(finish_reason, **message):
    return {"choices": [{"finish_reason": finish_reason, "message": message}]}


@pytest.mark.parametrize(
    ("refusals", "sent"),
    [
        ({"temperature": "temperature is deprecated"}, {"max_tokens", "response_format"}),
        ({"max_tokens": "Use max_completion_tokens, not max_tokens"}, {"max_completion_tokens", "response_format"}),
        ({"max_tokens": "The context holds only 4096 tokens"}, {"response_format"}),
        (
            dict.fromkeys(["max_tokens", "max_completion_tokens"], "max_tokens or max_completion_tokens is too large"),
            {"response_format"},
        ),
        ({"response_format": "Unknown parameter: response_format"}, {"max_tokens"}),
        ({"response_format": "Bad request"}, set()),
    ],
    ids=["no temperature", "newer name", "small context", "both too large", "no schema", "no reason"],
)
def test_the_request_gives_up_only_what_the_endpoint_refuses(ask, model, refusals, sent):
    model.refusals = refusals

    assert ADVICE["summary"] in ask()
    assert set(model.requests[-1].json) == {"model", "messages", *sent}


def test_an_endpoint_that_refuses_every_request_is_quoted(ask, model):
    model.refusals = {"model": "No such model"}

    assert "HTTP 400: No such model" in ask()
    assert len(model.requests) == 3


def test_a_thinking_model_has_room_to_think(ask, model):
    model.accepted = (200, json.dumps(completion("stop", content=ANSWER, reasoning="考" * 50_000)), {})

    assert ADVICE["summary"] in ask()
    assert model.requests[-1].json["max_tokens"] >= 16_000


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (completion("length"), "ran out of tokens"),
        (completion("length", content=None, reasoning_content="Hmm."), "ran out of tokens"),
        (completion("length", content=ANSWER[:30]), "ran out of tokens"),
        (completion("length", content=f"<think>Perhaps {ANSWER}, but"), "ran out of tokens"),
        (completion("length", content=ANSWER + "\n" * 100), ADVICE["summary"]),
        (completion("content_filter"), "declined to answer"),
        (completion("stop", content=None, refusal=f"Not with {KEY}"), "declined to answer. Not with •••"),
        (completion("stop", content=""), "answer is empty"),
        (completion("stop", content=[{"type": "thinking"}, {"type": "text", "text": ANSWER}]), ADVICE["summary"]),
        ({"error": {"message": "Upstream is overloaded"}}, "yet. The endpoint reported an error: Upstream is over"),
        ({"data": []}, "Check the base URL"),
    ],
)
def test_the_case_says_how_the_completion_ended(ask, model, body, shown):
    model.accepted = (200, json.dumps(body), {})
    assert shown in ask()


def test_an_oversized_response_is_not_blamed_on_the_base_url(ask, model):
    model.reply_with("a" * MAX_RESPONSE_BYTES)
    assert "response is too large" in ask()


def test_a_hanging_endpoint_delays_no_other_queue(agent, model, make_agent, other_queue):
    thinking = threading.Event()
    model.on_request = thinking.set
    model.answering.clear()
    agent.escalate()
    other_agent = make_agent("other-bot", other_queue)

    with MockModel() as other_model:
        configure_advisor(other_queue, Actor.command(), enabled=True, base_url=other_model.url, model="m", key="")
        DUTIES["advisor"].run()
        assert thinking.wait(30)
        later = other_agent.escalate()
        DUTIES["advisor"].run()
        eventually(Suggestion.objects.exists)

        assert Suggestion.objects.get().escalation.public_id == later["id"]
        assert len(model.requests) == 1
        model.answering.set()
        wait_for_advisors()

    assert Suggestion.objects.filter(problem="").count() == 2


def test_advice_goes_on_after_the_clock_is_set_back(ask):
    ask()
    with time_machine.travel(clock.now() - timedelta(hours=1)):
        assert ADVICE["summary"] in ask()


@pytest.mark.parametrize("status", [402, 413, 429])
@pytest.mark.parametrize(("tokens", "asked"), [(6_000, [16_000, 4_000]), (500, [16_000, 4_000, 1_000])])
def test_the_token_limit_is_lowered_to_fit_a_quota(ask, model, status, tokens, asked):
    model.quota = (tokens, status)
    assert ("too large for your plan" in ask()) == (tokens == 500)
    assert [request.json["max_tokens"] for request in model.requests] == asked
