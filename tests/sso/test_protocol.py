"""What Agency asks the provider, and what it does with wrong answers or none."""

import time

import pytest
import time_machine
from django.test import Client

from escalations.events.sentences import event_sentence
from escalations.models import User
from tests.sso.mock_provider import DISCOVERY, MockProvider, asked_for, logged_in_as, public_jwk, signing_key, text_of
from tests.support.accounts import can_log_in, events, log_in
from tests.support.callers import html
from tests.support.servers import free_port

OPS = {"groups": ["ops"]}
DAY = 24 * 3600


@pytest.fixture(autouse=True)
def _ops_are_operators(map_group):
    map_group("ops")


def assert_failed(response, status, reason):
    assert (response.status_code, logged_in_as(response)) == (status, None)
    assert reason in text_of(response)
    assert not User.objects.filter(username="newcomer").exists()


def test_a_login_is_an_event_and_lasts_as_long_as_any(provider, client):
    page = client.post("/sso/login/")
    assert client.session.get_expiry_age() == 15 * 60

    response = client.get(provider.authorize(page, **OPS))

    assert (response.url, logged_in_as(response)) == ("/", "newcomer")
    assert event_sentence(events("user.logged_in")[-1]) == "newcomer logged in by single sign-on from 127.0.0.1"
    assert client.session.get_expiry_age() == pytest.approx(14 * DAY, abs=600)


def test_going_to_the_provider_again_doesnt_prolong_a_leavers_session(provider):
    response = provider.log_in(**OPS)

    with time_machine.travel(time.time() + 13 * DAY):
        response.client.post("/sso/login/")
        assert logged_in_as(response) == "newcomer"
    with time_machine.travel(time.time() + 15 * DAY):
        assert logged_in_as(response) is None


def test_a_password_login_after_an_abandoned_sign_on_lasts_as_long_as_any(provider, client):
    client.post("/sso/login/")

    log_in("admin", client=client)

    assert client.session.get_expiry_age() == pytest.approx(14 * DAY, abs=600)


def test_the_login_page_has_the_button_only_with_a_provider(client, request):
    assert "Single sign-on" not in client.get("/login/").text
    assert "isn't set up" in text_of(client.post("/sso/login/", follow=True))
    assert "isn't set up" in text_of(client.get("/sso/callback/?code=1", follow=True))

    provider = request.getfixturevalue("provider")

    form = html(client.get("/login/?next=/history/")).css_first("form[action='/sso/login/']")
    assert form.css_first("button").text() == "Single sign-on"
    assert form.css_first("[name=next]").attributes["value"] == "/history/"
    assert provider.requests == []


@pytest.mark.parametrize("path", ["/accounts/signup/", "/accounts/password/reset/", "/accounts/email/"])
def test_allauths_own_pages_dont_exist(provider, admin, path):
    assert admin.pages.get(path).status_code == 404


def test_the_request_has_pkce_and_the_public_redirect_uri(provider, client, settings):
    settings.BASE_URL = "https://agency.example"
    settings.BASE_URL_IS_SET = True

    asked = asked_for(client.post("/sso/login/?scope=admin", headers={"Host": "elsewhere.example"}))

    assert asked["redirect_uri"] == "https://agency.example/sso/callback/"
    assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
    assert set(asked["scope"].split()) == {"openid", "profile", "email"}


def test_the_groups_scope_is_requested_if_offered_unless_the_scopes_are_set(provider, client, settings):
    provider.discovery["scopes_supported"] = ["openid", "groups"]
    assert "groups" in asked_for(client.post("/sso/login/"))["scope"].split()

    settings.OIDC_SCOPES = ["openid", "roles"]
    assert set(asked_for(client.post("/sso/login/"))["scope"].split()) == {"openid", "roles"}


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/history/?q=a%20b&state=open", "/history/?q=a%20b&state=open"),
        ("https://elsewhere.example/", "/"),
        ("//elsewhere.example", "/"),
        ("/\\elsewhere.example", "/"),
        ("javascript:alert(1)", "/"),
        ("logout", "/"),
        pytest.param("/" + "a" * 20_000, "/", id="long"),
    ],
)
def test_next_is_followed_only_within_agency(provider, wanted, reached):
    assert provider.log_in(form={"next": wanted}, **OPS).url == reached


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"aud": "another-app"}, "its audience is another application"),
        ({"aud": ["agency", "another-app"], "azp": "another-app"}, "issued to another application"),
        ({"iss": "https://elsewhere.example"}, "comes from another issuer"),
        ({"exp": 1}, "has expired"),
        ({"exp": None}, "malformed"),
        ({"sub": None}, "malformed"),
        ({"sub": ""}, "subject is empty"),
        ({"sub": "a\x00"}, "not text"),
        ({"nonce": "other"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"userinfo": {"sub": "id-2"}}, "about different people"),
    ],
)
def test_a_wrong_token_is_refused(provider, claims, reason):
    assert_failed(provider.log_in(**OPS, **claims), 502, reason)


@pytest.mark.parametrize(
    ("signing", "reason"),
    [((signing_key("other"), "ES256"), "signature"), ((None, "none"), "RS256"), (("s" * 32, "HS256"), "RS256")],
)
def test_a_token_that_the_providers_key_didnt_sign_is_refused(provider, signing, reason):
    provider.signing = signing

    assert_failed(provider.log_in(**OPS), 502, reason)


@pytest.mark.parametrize(
    ("header", "keys"),
    [
        pytest.param({}, [{}], id="one key with no id or algorithm"),
        pytest.param({}, [{"kid": "1"}], id="no id in the token"),
        pytest.param({"kid": "1"}, [{}], id="no id on the key"),
        pytest.param({}, [{"name": "other", "use": "enc"}, {"use": "sig"}], id="beside an encryption key"),
        pytest.param({"kid": "1"}, [{"name": "other"}, {"kid": "1"}], id="beside a key with no id"),
    ],
)
def test_the_signing_key_is_found_however_the_provider_lists_it(provider, header, keys):
    provider.header = header
    provider.keys = [public_jwk(**key) for key in keys]

    assert logged_in_as(provider.log_in(**OPS)) == "newcomer"


def test_a_new_key_works_at_once_and_a_withdrawn_one_doesnt(provider):
    provider.keys = [public_jwk("other", kid="2")]
    assert_failed(provider.log_in(**OPS), 502, "signature")

    provider.keys.insert(0, public_jwk(kid="1"))
    provider.header = {"kid": "2"}
    provider.signing = (signing_key("other"), "ES256")
    assert logged_in_as(provider.log_in(**OPS)) == "newcomer"


def test_an_audience_may_be_a_list(provider):
    assert logged_in_as(provider.log_in(aud=["project", "agency"], azp="agency", **OPS)) == "newcomer"


def test_an_authorization_endpoint_keeps_its_own_query(provider, client):
    provider.discovery["authorization_endpoint"] += "?p=staff"

    asked = asked_for(client.post("/sso/login/"))

    assert (asked["p"], asked["client_id"]) == ("staff", "agency")


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_a_client_id_and_secret_with_punctuation_arrive_whole(provider, settings, method):
    settings.OIDC_CLIENT_ID = "urn:agency"
    settings.OIDC_CLIENT_SECRET = "a+b/c%41="
    provider.discovery["token_endpoint_auth_methods_supported"] = [method]
    provider.client = (method, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET)

    assert logged_in_as(provider.log_in(aud="urn:agency", **OPS)) == "newcomer"


def test_a_client_registered_for_the_other_method_is_told_which_agency_uses(provider):
    provider.discovery["token_endpoint_auth_methods_supported"] = ["client_secret_basic", "client_secret_post"]

    assert_failed(provider.log_in(**OPS), 502, "may use client_secret_post")


def test_a_provider_whose_clock_is_a_little_ahead_works(provider):
    ahead = int(time.time()) + 30

    assert logged_in_as(provider.log_in(iat=ahead, nbf=ahead, **OPS)) == "newcomer"


def test_an_issuer_that_ends_in_a_slash_and_has_no_userinfo_works(provider):
    provider.discovery["issuer"] += "/"
    del provider.discovery["userinfo_endpoint"]

    assert logged_in_as(provider.log_in(**OPS)) == "newcomer"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"issuer": "https://elsewhere.example"}, "calls itself https://elsewhere.example"),
        ({"authorization_endpoint": "javascript:alert(1)"}, "no https:// address for authorization_endpoint"),
        ({"issuer": None}, "isn't what OpenID Connect specifies"),
    ],
)
def test_a_wrong_discovery_document_is_refused(provider, client, change, reason):
    provider.discovery |= change

    assert_failed(client.post("/sso/login/"), 502, reason)


def test_a_wrong_client_secret_is_named_but_not_shown(provider, settings):
    settings.OIDC_CLIENT_SECRET = "mistyped"

    response = provider.log_in(**OPS)

    assert_failed(response, 502, "AGENCY_OIDC_CLIENT_SECRET")
    assert "mistyped" not in response.text


def test_a_callback_works_once_and_only_in_the_browser_that_began_it(provider, client):
    callback = provider.authorize(client.post("/sso/login/"), **OPS)

    assert_failed(Client().get(callback), 400, "another browser")
    assert client.get(callback).status_code == 302
    again = client.get(callback)  # As after Back.
    assert (again.status_code, "You are still logged in as newcomer" in text_of(again)) == (400, True)
    assert len(events("user.logged_in")) == 1


def test_a_login_expires_after_ten_minutes(provider, client):
    callback = provider.authorize(client.post("/sso/login/"), **OPS)

    with time_machine.travel(time.time() + 601):
        assert_failed(client.get(callback), 400, "over 10 minutes old")


def test_two_tabs_can_each_finish_their_login(provider, client):
    callbacks = [provider.authorize(client.post("/sso/login/", {"next": path}), **OPS) for path in ("/a/", "/b/")]

    assert [client.get(callback).url for callback in callbacks] == ["/a/", "/b/"]


def test_a_denial_shows_the_providers_reason_as_text_and_keeps_next(provider, client):
    state = asked_for(client.post("/sso/login/", {"next": "/history/"}))["state"]

    response = client.get("/sso/callback/", {"state": state, "error": "access_denied", "error_description": "<b>No"})

    assert_failed(response, 403, "access_denied: <b>No")
    assert html(response).css_first("#back").attributes["href"] == "/login/?next=%2Fhistory%2F"


@pytest.mark.parametrize("path", [DISCOVERY, "/token", "/keys", "/userinfo"])
@pytest.mark.parametrize("answer", [(503, "Down"), (200, "<html>"), (200, []), (200, {})], ids=str)
def test_a_broken_provider_gives_a_clear_page(provider, client, path, answer):
    callback = provider.authorize(client.post("/sso/login/"), **OPS)
    provider.broken[path] = answer

    assert_failed(client.get(callback), 502, "Single sign-on failed")


def test_a_provider_that_hangs_times_out(provider, client, settings):
    settings.OIDC_TIMEOUT_SECONDS = 0.05
    provider.broken[DISCOVERY] = None

    assert_failed(client.post("/sso/login/"), 504, "didn't answer in time")


def test_passwords_work_while_the_provider_is_down(provider, client, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"

    assert_failed(client.post("/sso/login/"), 502, "couldn't reach it")
    assert client.get("/sso/login/").url == "/login/"
    assert can_log_in("admin")


def test_a_public_provider_is_reached_through_the_outbound_proxy_and_a_private_one_directly(
    provider, client, settings, monkeypatch
):
    with MockProvider() as proxy:
        settings.OUTBOUND_PROXY = proxy.url
        client.post("/sso/login/")
        assert (provider.requests, proxy.requests) == ([DISCOVERY], [])

        monkeypatch.setattr("escalations.lib.outbound.guard._is_public", lambda address: True)
        client.post("/sso/login/")
        assert (provider.requests, proxy.requests) == ([DISCOVERY], [provider.url + DISCOVERY])


def test_a_login_works_behind_an_https_proxy(provider, settings):
    settings.BASE_URL = "https://agency.example"
    settings.BASE_URL_IS_SET = True
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    settings.SECURE_SSL_REDIRECT = True
    headers = {"Host": "agency.example", "Origin": settings.BASE_URL, "X-Forwarded-Proto": "https"}
    client = Client(enforce_csrf_checks=True, headers=headers)
    client.get("/login/")
    form = {"csrfmiddlewaretoken": client.cookies["csrftoken"].value, "next": "https://agency.example/history/"}

    response = provider.log_in(client=client, form=form, **OPS)

    assert (response.url, logged_in_as(response)) == (form["next"], "newcomer")
