import io
import re

import pytest
from django.core.management import CommandError, call_command

from escalations.models import Agent, Queue, Token, User
from tests.support.accounts import api_status, can_log_in, event_types, events, lock_out, new_password, roles
from tests.support.callers import PASSWORD


@pytest.fixture
def agency(db, monkeypatch):
    def run(*arguments, stdin=""):
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        call_command(*arguments, stdout=(stdout := io.StringIO()))
        return stdout.getvalue()

    return run


def test_a_queue_is_created_with_its_event(agency):
    agency("queue", "create", "payments")

    [event] = events("queue.")
    assert (event.type, event.queue.name, event.actor_type) == ("queue.created", "payments", "command")


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_a_new_user_logs_in_with_the_piped_password(agency, queue, end):
    agency("user", "create", "night-shift", "--role", "Operator", "--password-stdin", stdin=f" pass word {end}")

    assert roles(queue) == {"night-shift": "operator"}
    assert event_types("user.", "member.") == ["user.created", "member.added"]
    assert can_log_in("night-shift", " pass word ")


def test_a_terminal_prompts_for_the_password_twice(db, monkeypatch):
    answers = iter(["one", "two", PASSWORD, PASSWORD])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("escalations.management.commands.user.getpass", lambda _: next(answers))

    with pytest.raises(CommandError, match="differ"):
        call_command("user", "create", "night-shift", "--role", "admin")
    call_command("user", "create", "night-shift", "--role", "admin")

    assert can_log_in("night-shift")


def test_an_existing_user_gets_the_role_and_keeps_their_password(agency, operator, queue, other_queue):
    output = agency(
        "user", "create", "operator", "--role", "admin", "--queue", "other", "--password-stdin", stdin="new"
    )

    assert (roles(queue), roles(other_queue)) == ({"operator": "operator"}, {"operator": "admin"})
    assert "agency user password operator" in output
    assert can_log_in("operator")


def test_without_a_password_or_a_terminal_a_one_time_link_is_printed(agency, client):
    output = agency("user", "create", "night-shift", "--role", "auditor")
    link = re.search(r"/password/\S+", output).group()

    assert client.get(link).status_code == 200
    assert client.post(link, new_password()).url == "/"

    assert client.post(link, new_password("quite another one")).status_code == 410
    assert can_log_in("night-shift")


def test_a_forgotten_password_is_replaced_and_its_lockout_ends(agency, operator):
    lock_out("operator")

    agency("user", "password", "operator", "--password-stdin", stdin="quite another one")

    assert can_log_in("operator", "quite another one")


def test_a_lockout_is_ended_from_the_command_line(agency, operator):
    lock_out("operator")

    assert agency("user", "unlock", "operator") == "Unlocked operator.\n"
    assert can_log_in("operator")


def test_a_token_is_printed_alone_and_only_its_digest_is_stored(agency):
    first, second = (agency("token", "create", "--agent", "billing-bot") for _ in range(2))

    assert re.fullmatch(r"agy_[\w-]{43}\n", first)
    assert [api_status(token.strip()) for token in (first, second)] == [200, 200]
    assert event_types("agent.", "token.") == ["agent.registered", "token.created", "token.created"]
    assert first.strip() not in str([*Token.objects.values(), *(event.data for event in events(""))])


def test_a_persons_token_needs_no_queue(agency, outsider):
    assert api_status(agency("token", "create", "--user", "outsider").strip()) == 200


def test_a_later_token_keeps_the_agents_supervisor(agency, agent):
    agency("token", "create", "--agent", "worker", "--supervisor", "ledger-bot")
    agency("token", "create", "--agent", "worker")

    assert Agent.objects.get(name="worker").supervisor == agent.record


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("queue create Default", "already a queue"),
        ("queue create a/b", "can't hold"),
        ("queue create " + "x" * 101, "up to 100"),
        ("user create new --role boss", "invalid choice"),
        ("user create new --role admin --queue nowhere", "The queues are: default, other"),
        ("user create new --role admin --password-stdin", "password is empty"),
        ("user create <b> --role admin", "letters, digits"),
        ("user create admin --role auditor", "last admin"),
        ("user unlock nobody", "no user named"),
        ("user unlock", "NAME --address is required"),
        ("user unlock --address office", "not an IP address"),
        ("token create", "--agent --user is required"),
        ("token create --agent=", "name is needed"),
        ("token create --agent a\udcffb", "don't print"),
        ("token create --agent new --supervisor nobody", "no agent named “nobody”.*ledger-bot"),
        ("token create --agent new --supervisor ledger-bot --queue other", "no agent named"),
        ("token create --agent new --supervisor new", "cycle"),
        ("token create --user nobody", "no user named"),
        ("token create --user admin --queue other", "not a member"),
        ("token create --user admin --supervisor ledger-bot", "goes with --agent"),
    ],
)
def test_an_invalid_command_gives_the_reason_and_changes_nothing(agency, admin, agent, other_queue, command, reason):
    def counts():
        return [len(events("")), *(model.objects.count() for model in (Agent, Queue, Token, User))]

    before = counts()
    with pytest.raises(CommandError, match=reason):
        agency(*command.split())
    assert counts() == before
