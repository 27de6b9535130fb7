from datetime import timedelta

import httpx
import pytest
from django.db import OperationalError

from escalations import clock
from escalations.duties import DUTIES
from escalations.models import Token
from escalations.models.escalations import Comment
from escalations.models.queues import Invitation
from escalations.models.submissions import Submission
from tests.support.accounts import api_status, event_types, shown
from tests.support.callers import at_once, case_path, html
from tests.support.servers import log_in_over_http
from tests.support.submissions import browser_values, last_form

AGENTS = "/settings/default/agents/"
MEMBERS = "/settings/default/members/"
WEBHOOK = {"kind": "webhook", "target": "http://127.0.0.1:9/hook"}
SECRETS = [
    (AGENTS, {"name": "bill-bot"}, "token"),
    ("/account/tokens/", {}, "token"),
    (MEMBERS, {"role": "admin"}, "link"),
    ("/settings/default/channels/", WEBHOOK, "secret"),
]


def form_for(admin, path, typed):
    if path == "/account/tokens/":
        return browser_values(admin.page(path).css_first("main form"))
    return last_form(admin, path, **typed)


def later(**delta):
    return clock.set_to(clock.now() + timedelta(**delta))


@pytest.mark.parametrize(("path", "typed", "element_id"), SECRETS)
def test_a_repeat_shows_the_same_secret_which_is_not_stored_in_clear(admin, settings, path, typed, element_id):
    settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    values = form_for(admin, path, typed)
    secret = shown(admin.pages.post(path, values), element_id)
    events = event_types("")

    repeat = admin.pages.post(path, values)

    assert shown(repeat, "secret") == secret
    assert "This form was already sent, so nothing was done again. The first time:" in repeat.text
    assert event_types("") == events
    stored = str([Submission.objects.values().get(), dict(admin.pages.session), admin.pages.cookies])
    assert secret.rstrip("/")[-30:] not in stored
    assert values["csrfmiddlewaretoken"][0] not in stored


def test_a_late_repeat_says_that_the_secret_is_gone(admin):
    values = last_form(admin, AGENTS, name="bill-bot")
    secret = shown(admin.pages.post(AGENTS, values), "token")

    with later(minutes=6):
        repeat = admin.pages.post(AGENTS, values)

    assert secret not in repeat.text
    assert f"The token of bill-bot that ends in {secret[-4:]} was created." in repeat.text
    assert "The token can no longer be shown" in repeat.text
    assert Token.objects.filter(agent__name="bill-bot").count() == 1


def test_a_duty_deletes_secrets_and_later_their_submissions(admin):
    admin.pages.post(MEMBERS, last_form(admin, MEMBERS))
    DUTIES["submissions"].run()
    assert Submission.objects.get().secret

    with later(minutes=6):
        DUTIES["submissions"].run()
    assert Submission.objects.get().secret == ""

    with later(days=15):
        DUTIES["submissions"].run()
    assert not Submission.objects.exists()


def test_another_user_with_the_same_values_does_not_get_the_secret(admin, make_member):
    values = last_form(admin, MEMBERS)
    link = shown(admin.pages.post(MEMBERS, values), "link")

    assert link not in make_member("second", "admin").pages.post(MEMBERS, values).text


def test_a_repeat_leads_where_the_first_did_and_says_what_that_did(admin):
    values = last_form(admin, "/settings/", name="payments")
    first = admin.pages.post("/settings/", values, follow=True)

    repeat = admin.pages.post("/settings/", values, follow=True)

    assert repeat.redirect_chain == first.redirect_chain
    assert "The queue payments is ready" in shown(first, "toasts")
    assert "nothing was done again. The first time: The queue payments is ready" in shown(repeat, "toasts")


def test_the_same_values_from_a_fresh_page_act_again(admin):
    for _ in range(2):
        admin.pages.post(MEMBERS, last_form(admin, MEMBERS))

    assert Invitation.objects.count() == 2


def test_other_values_from_the_same_page_act_once_each(admin):
    values = last_form(admin, MEMBERS)

    for role in ("admin", "auditor", "admin", "auditor"):
        admin.pages.post(MEMBERS, values | {"role": role})

    assert sorted(Invitation.objects.values_list("role", flat=True)) == ["admin", "auditor"]


def test_a_refused_form_can_be_corrected(admin):
    values = last_form(admin, AGENTS)
    assert [admin.pages.post(AGENTS, values).status_code for _ in range(2)] == [422, 422]

    assert api_status(shown(admin.pages.post(AGENTS, values | {"name": "bill-bot"}), "token")) == 200


def test_a_refused_form_acts_unchanged_once_the_obstacle_is_gone(admin, make_member):
    action = f"{MEMBERS}{admin.record.pk}/role/"
    values = browser_values(admin.page(MEMBERS).css_first(f"form[action='{action}']")) | {"role": "operator"}
    assert "is the last admin" in admin.pages.post(action, values, follow=True).text
    make_member("second", "admin")

    assert "admin is now an operator" in admin.pages.post(action, values, follow=True).text


def test_a_script_may_reuse_one_csrf_token(admin):
    values = {"role": "admin", "csrfmiddlewaretoken": last_form(admin, MEMBERS)["csrfmiddlewaretoken"]}

    assert len({shown(admin.pages.post(MEMBERS, values), "link") for _ in range(2)}) == 2


def test_a_comment_that_is_sent_again_after_a_lost_response_is_added_once(operator, agent):
    path = case_path(agent.escalate())
    values = browser_values(operator.page(path).css_first("#comment-form")) | {"text": "Looking"}

    first, repeat = (operator.pages.post(f"{path}comment/", values, headers={"HX-Request": "true"}) for _ in range(2))

    assert Comment.objects.count() == 1
    assert (repeat.status_code, repeat["HX-Trigger"]) == (200, first["HX-Trigger"])
    assert html(repeat).css_first("#comment-form textarea").text().strip() == ""
    assert "already sent" in html(repeat).css_first("[hx-swap-oob]").text()


def database_away(*_, **__):
    raise OperationalError("database is locked")


def test_a_form_that_met_a_database_outage_can_be_sent_again(admin, monkeypatch):
    values = last_form(admin, MEMBERS)
    for step in ("submissions.actions.begin", "accounts.actions.invitations.record_event"):
        with monkeypatch.context() as patch:
            patch.setattr(f"escalations.{step}", database_away)
            assert admin.pages.post(MEMBERS, values).status_code == 503

    assert shown(admin.pages.post(MEMBERS, values), "link")
    assert Invitation.objects.count() == 1


def test_a_form_whose_result_was_not_stored_shows_its_secret_and_does_not_act_again(admin, monkeypatch):
    values = last_form(admin, MEMBERS)
    monkeypatch.setattr("escalations.submissions.actions.finish", database_away)
    assert shown(admin.pages.post(MEMBERS, values), "link")

    with later(minutes=1):
        repeat = admin.pages.post(MEMBERS, values)

    assert repeat.status_code == 409
    assert "Check whether it took effect" in repeat.text
    assert Invitation.objects.count() == 1


def test_simultaneous_requests_to_two_processes_create_one_token_and_all_show_it(server, installations):
    servers = [server, installations.beside(server).start()]
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as browser:
        log_in_over_http(browser, "admin")
        for _ in range(5):
            values = browser_values(html(browser.get("/account/tokens/")).css_first("main form"))
            posts = [
                lambda to=to, values=values: browser.post(f"{to.url}/account/tokens/", data=values) for to in servers
            ]

            responses = at_once(*posts, *posts)

            assert len({html(response).css_first("#token, #secret").text() for response in responses}) == 1
        assert len(html(browser.get("/account/tokens/")).css("form[action$='/revoke/']")) == 1 + 5
