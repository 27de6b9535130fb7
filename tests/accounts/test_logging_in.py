from datetime import timedelta

import pytest
import time_machine
from django.test import Client

from escalations import clock
from tests.support.accounts import can_log_in, event_types, events, lock_out, log_in, new_password
from tests.support.callers import PASSWORD, html


def test_a_login_leads_back_to_the_page_that_asked_for_it(operator, client):
    assert client.get("/agents/").url == "/login/?next=/agents/"

    assert log_in("operator", client=client, next="/agents/").url == "/agents/"

    assert client.get("/agents/").status_code == 200
    [event] = events("user.")
    assert (event.type, event.actor_name, event.data) == ("user.logged_in", "operator", {"address": "127.0.0.1"})


def test_a_login_never_leads_to_another_site(operator):
    assert log_in("operator", next="https://elsewhere.example/").url == "/"


def test_the_name_may_be_in_any_letter_case(operator):
    assert can_log_in(" Operator ")


def test_the_login_page_says_how_to_become_the_first_admin(db, client):
    assert "There is no admin yet" in client.get("/login/").text


def test_a_wrong_password_and_an_unknown_name_get_the_same_answer(operator):
    answers = [html(log_in(name, "wrong")).css_first("[role=alert]").text() for name in ("operator", "hunter2")]

    assert answers == ["The user name or password is wrong."] * 2
    failures = [(event.user, event.data["user"]) for event in events("user.login_failed")]
    assert failures == [(operator.record, "operator"), (None, None)]


@pytest.mark.parametrize(("name", "password"), [("", ""), ("a\0b", "x"), ("operator", "a\0b"), ("x" * 5000, "x")])
def test_a_malformed_login_is_refused_with_a_reason(operator, name, password):
    assert html(log_in(name, password)).css_first("[role=alert]").text()


def test_five_failures_lock_out_even_the_right_password(operator):
    assert lock_out("operator").status_code == 429

    response = log_in("OPERATOR")

    assert (response.status_code, response["Retry-After"]) == (429, "900")
    assert "Try again in 15 minutes" in response.text
    assert event_types("user.") == ["user.login_failed"] * 5 + ["user.locked_out"]


def test_a_lockout_spares_other_names_and_other_addresses(operator, admin):
    lock_out("operator")

    assert can_log_in("admin")
    assert can_log_in("operator", address="127.0.0.2")
    assert not can_log_in("operator")


def test_further_logins_do_not_extend_a_lockout(operator):
    lock_out("operator")

    with time_machine.travel(clock.now() + timedelta(minutes=14)) as traveller:
        assert not can_log_in("operator")
        traveller.shift(timedelta(minutes=2))
        assert can_log_in("operator")


def test_a_login_clears_earlier_failures(operator):
    for _ in range(2):
        for _ in range(4):
            log_in("operator", "wrong")
        assert can_log_in("operator")


def test_an_admin_sees_a_lockout_and_ends_it(operator, admin):
    lock_out("operator")
    unlock = admin.page("/settings/default/members/").css_first("form[action$='/unlock/']")

    assert "Locked out" not in admin.pages.post(unlock.attributes["action"], follow=True).text

    assert can_log_in("operator")
    assert [event.actor_name for event in events("user.unlocked")] == ["admin"]


def test_only_a_post_logs_out(operator):
    operator.pages.get("/logout/")
    assert operator.pages.get("/agents/").status_code == 200

    assert operator.pages.post("/logout/").url == "/login/"

    assert operator.pages.get("/agents/").status_code == 302
    assert event_types("user.") == ["user.logged_out"]


def test_a_new_password_keeps_this_session_and_ends_the_others(operator):
    elsewhere = Client()
    log_in("operator", client=elsewhere)

    operator.pages.post("/account/password/", new_password("quite another one", old_password=PASSWORD))

    assert operator.pages.get("/agents/").status_code == 200
    assert elsewhere.get("/agents/").status_code == 302
    assert (can_log_in("operator"), can_log_in("operator", "quite another one")) == (False, True)
    assert len(events("user.password_changed")) == 1


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (new_password("quite another one", old_password="wrong"), "your current password"),
        (new_password("short", old_password=PASSWORD), "too short"),
        (new_password("quite another one", old_password=PASSWORD, new_password2="a third"), "differ"),
    ],
)
def test_a_password_change_is_refused_with_its_reason(operator, fields, reason):
    response = operator.pages.post("/account/password/", fields)

    assert response.status_code == 422
    assert reason in html(response).css_first(".errorlist").text()
    assert can_log_in("operator")


def test_a_renamed_person_logs_in_by_the_new_name_and_past_decisions_keep_the_old(operator, agent):
    escalation = agent.escalate()
    operator.decide(escalation)

    operator.pages.post("/account/", {"username": "night-shift"})

    assert (can_log_in("operator"), can_log_in("night-shift")) == (False, True)
    assert operator.read(escalation)["decision"]["decided_by"]["name"] == "operator"
    assert events("user.renamed")[0].data == {"from": "operator", "to": "night-shift"}


@pytest.mark.parametrize(("name", "reason"), [("Admin", "is taken"), ("two words", "no spaces")])
def test_a_name_that_is_taken_or_malformed_is_refused(operator, admin, name, reason):
    response = operator.pages.post("/account/", {"username": name})

    assert reason in html(response).css_first(".errorlist").text()
    assert can_log_in("operator")
