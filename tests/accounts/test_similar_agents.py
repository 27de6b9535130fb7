from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from escalations.models import Agent
from tests.support.accounts import api_status, shown
from tests.support.callers import html
from tests.support.submissions import browser_values

AGENTS = "/settings/default/agents/"


def token_counts():
    return {agent.name: agent.tokens.count() for agent in Agent.objects.all()}


def press(admin, page, label):
    [(form, button)] = [(form, each) for form in page.css("form") for each in form.css("button") if label in each.html]
    return admin.pages.post(AGENTS, browser_values(form, button))


def create_token(*arguments):
    stdout = StringIO()
    stderr = StringIO()
    call_command("token", "create", *arguments, stdout=stdout, stderr=stderr)
    return stdout.getvalue(), stderr.getvalue()


@pytest.fixture(autouse=True)
def _bill_bot(make_agent):
    make_agent("bill-bot")


@pytest.mark.parametrize("name", ["Bill-bot", "bill_bot", "bill bot", "billbot", "bill\N{EN DASH}bot", "bíll-bot."])
def test_the_page_asks_before_it_registers_a_similar_name(admin, name):
    response = admin.pages.post(AGENTS, {"name": name})

    assert response.status_code == 409
    assert "already has bill-bot" in shown(response, "similar-agent")
    assert token_counts() == {"bill-bot": 1}


@pytest.mark.parametrize(
    ("label", "counts"),
    [("New token for bill-bot", {"bill-bot": 2}), ("Register a separate agent", {"bill-bot": 1, "Bill-bot": 1})],
)
def test_either_answer_creates_one_token(admin, label, counts):
    question = html(admin.pages.post(AGENTS, {"name": "Bill-bot"}))

    assert api_status(shown(press(admin, question, label), "token")) == 200
    assert token_counts() == counts


@pytest.mark.parametrize("name", [" bill-bot ", "bill-bot-2", "Other-bot"])
def test_the_page_does_not_ask_about_a_known_name_a_different_one_or_another_queues(
    admin, make_agent, other_queue, name
):
    make_agent("other-bot", other_queue)

    assert shown(admin.pages.post(AGENTS, {"name": name}), "token")


def test_a_rows_button_gives_that_agent_a_token_even_beside_a_similar_one(admin, make_agent):
    make_agent("Bill-bot")

    assert shown(press(admin, admin.page(AGENTS), "New token for Bill-bot"), "token")
    assert token_counts() == {"bill-bot": 1, "Bill-bot": 2}


def test_the_command_warns_on_stderr_when_it_registers_a_similar_name():
    stdout, stderr = create_token("--agent", "Bill_bot")

    assert api_status(stdout.removesuffix("\n")) == 200
    assert "registered “Bill_bot” as a new agent, separate from “bill-bot”" in stderr
    assert create_token("--agent", "Bill_bot")[1] == ""


def test_a_misspelt_supervisor_is_refused_with_the_likely_name():
    with pytest.raises(CommandError, match="Did you mean “bill-bot”"):
        create_token("--agent", "worker", "--supervisor", "Bill bot")

    assert token_counts() == {"bill-bot": 1}
