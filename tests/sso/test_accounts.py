"""Which account a login reaches; linking, invitations, passwords and leavers."""

from urllib.parse import urlsplit

import pytest
from django.core.management import CommandError
from django.test import Client

from escalations.accounts.actions.invitations import invite, make_setup_link
from escalations.models import User
from tests.sso.mock_provider import DISCOVERY, MockProvider, logged_in_as, text_of
from tests.support.accounts import api_status, can_log_in, event_types, log_in, new_password, roles
from tests.support.callers import PASSWORD, at_once, html

OPS = {"groups": ["ops"]}


def join(provider, link, subject="id-1", **claims):
    secret = html(Client().get(link)).css_first("form[action='/sso/login/'] [name=invitation]").attributes["value"]
    return provider.log_in(subject, form={"invitation": secret}, **claims)


def unlink(client):
    return text_of(client.post("/account/sso/unlink/", follow=True))


@pytest.fixture
def passwords_off(provider, admin, command):
    provider.link(admin, "id-admin")
    command("sso", "passwords", "off")


@pytest.mark.parametrize(
    ("claims", "username"),
    [
        ({"preferred_username": "ADMIN"}, "ADMIN-2"),
        ({"preferred_username": None, "email": "admin", "email_verified": True}, "admin-2"),
        ({"preferred_username": None, "name": "Night Shift (EU)"}, "Night-Shift-EU"),
        ({"preferred_username": "!?\x00"}, "user"),
        ({"preferred_username": "x" * 500}, "x" * 90),
    ],
)
def test_a_new_account_gets_a_free_name_and_never_an_existing_account(provider, map_group, queue, claims, username):
    map_group("ops")

    assert logged_in_as(provider.log_in(**OPS, **claims)) == username
    assert roles(queue) == {"admin": "admin", username: "operator"}


def test_the_subject_finds_the_account_whatever_the_name(provider, map_group):
    map_group("ops")
    provider.log_in("id-1", **OPS)

    assert logged_in_as(provider.log_in("id-1", preferred_username="renamed", **OPS)) == "newcomer"
    other = provider.log_in("ID-1", **OPS)
    assert "The name newcomer is taken" in other.client.get("/").text
    assert logged_in_as(other) == "newcomer-2"


@pytest.mark.django_db(transaction=True)
def test_two_first_logins_at_once_make_one_account(provider, map_group, queue):
    map_group("ops")

    responses = at_once(*[lambda: provider.log_in(**OPS)] * 2)

    assert {response.status_code for response in responses} in ({302}, {302, 409})
    assert User.objects.count() == len(roles(queue)) == 2


def test_another_issuers_subject_is_another_person(provider, admin, settings):
    provider.link(admin)

    with MockProvider() as successor:
        settings.OIDC_ISSUER = successor.url
        assert successor.log_in(preferred_username="admin").status_code == 403
        successor.link(admin, "id-9")
        assert logged_in_as(successor.log_in("id-9")) == "admin"


def test_a_person_links_and_unlinks_their_account(provider, map_group, operator, queue):
    map_group("leads", "admin")

    assert "linked to newcomer" in text_of(provider.link(operator, groups=["leads"]))
    assert logged_in_as(provider.log_in(groups=["leads"])) == "operator"
    assert roles(queue)["operator"] == "admin"

    assert "is unlinked" in unlink(operator.pages)
    assert roles(queue)["operator"] == "operator"
    assert provider.log_in().status_code == 403
    assert event_types("user.sso")[:2] == ["user.sso_linked", "user.sso_unlinked"]


def test_an_identity_has_one_account_and_an_account_one_identity(provider, admin, operator):
    provider.link(admin)

    assert "already linked to the account admin" in text_of(provider.link(operator))
    assert "Unlink that first" in text_of(provider.link(admin, "id-2"))
    assert event_types("user.sso") == ["user.sso_linked"]


def test_a_link_cant_be_finished_in_someone_elses_session(provider, admin, operator):
    callback = provider.authorize(operator.pages.post("/sso/link/"))

    assert admin.pages.get(callback).status_code == 400
    operator.pages.post("/logout/")
    assert operator.pages.get(callback).status_code == 400
    assert event_types("user.sso") == []


def test_linking_with_an_expired_session_leads_through_the_login_to_the_profile(provider, operator, client):
    assert client.post("/sso/link/").url == "/login/?next=/sso/link/"
    assert operator.pages.get("/sso/link/").url == "/account/"


def test_an_account_made_by_single_sign_on_can_neither_unlink_nor_give_itself_a_password(provider, map_group):
    map_group("ops")
    client = provider.log_in(**OPS).client

    assert "only way to log in" in unlink(client)
    assert "has no password" in client.get("/account/password/").text
    assert client.post("/account/password/", new_password(old_password="")).status_code == 403
    assert logged_in_as(provider.log_in(**OPS)) == "newcomer"


def test_the_command_moves_an_identity_to_the_right_account(provider, map_group, operator, command, queue):
    map_group("ops")
    provider.log_in(preferred_username="operator", **OPS)
    with pytest.raises(CommandError, match="agency sso unlink operator-2"):
        command("sso", "link", "operator", "id-1")

    command("sso", "unlink", "operator-2")
    command("sso", "link", "operator", " id-1 ")

    assert logged_in_as(provider.log_in()) == "operator"
    assert "operator-2" not in roles(queue)


def test_an_invitation_lets_in_one_person_with_no_group(provider, admin, queue, client):
    link = invite(queue, "auditor", "", admin.record)
    late = provider.authorize(client.post("/sso/login/", {"invitation": link.split("/")[2]}), "id-2")

    assert logged_in_as(join(provider, link)) == "newcomer"

    assert "has been used" in client.get(late).text
    assert client.post("/sso/login/", {"invitation": link.split("/")[2]}).status_code == 410
    assert client.post("/sso/login/", {"invitation": "unknown"}).status_code == 410
    assert logged_in_as(provider.log_in()) == "newcomer"
    assert roles(queue) == {"admin": "admin", "newcomer": "auditor"}
    assert User.objects.count() == 2


def test_an_invitation_brings_back_someone_who_lost_their_groups(provider, map_group, admin, queue):
    map_group("ops")
    provider.log_in(**OPS)

    assert logged_in_as(join(provider, invite(queue, "auditor", "", admin.record))) == "newcomer"
    assert roles(queue)["newcomer"] == "auditor"


def test_the_first_admin_is_set_up_through_the_provider_with_passwords_off(provider, command, queue, client):
    command("sso", "passwords", "off")
    link = make_setup_link()

    assert client.post(link, new_password(username="owner")).status_code == 403
    assert provider.log_in().status_code == 403
    assert logged_in_as(join(provider, link)) == "newcomer"
    assert roles(queue) == {"newcomer": "admin"}


def test_passwords_stay_on_until_an_admin_is_linked(provider, admin, operator, auditor, command, capsys):
    provider.link(operator)
    with pytest.raises(CommandError, match="would lock them all out"):
        command("sso", "passwords", "off")
    assert can_log_in("admin")

    provider.link(admin, "id-admin")
    command("sso", "passwords", "off")
    assert "can't log in to their accounts: auditor." in capsys.readouterr().err


def test_passwords_cant_be_turned_off_without_a_provider(command):
    with pytest.raises(CommandError, match="isn't set up"):
        command("sso", "passwords", "off")


@pytest.mark.usefixtures("passwords_off")
def test_with_passwords_off_no_password_gets_anyone_in(provider, admin, queue, command, client, monkeypatch):
    monkeypatch.setattr("sys.stdin.isatty", lambda: False)
    password_link = urlsplit(command("user", "password", "admin")[1].split("\n")[2].strip()).path
    invitation = invite(queue, "admin", "", admin.record)

    for path in ("/login/", invitation, password_link):
        assert html(client.get(path)).css("[type=password]") == []
        response = client.post(
            path, new_password(username="admin" if path == "/login/" else "new") | {"password": PASSWORD}
        )
        assert (response.status_code, logged_in_as(response)) == (403, None)
    assert "Password login is turned off" in log_in("admin").text
    assert admin.pages.post("/account/password/", new_password("another one", old_password=PASSWORD)).status_code == 403
    assert "only way to log in" in unlink(admin.pages)
    assert "password" not in text_of(provider.log_in("stranger"))
    assert logged_in_as(provider.log_in("id-admin")) == "admin"
    assert api_status(admin.token) == 200


@pytest.mark.usefixtures("passwords_off")
def test_the_command_turns_passwords_back_on_without_the_provider_or_its_settings(provider, command, settings):
    provider.requests.clear()
    settings.OIDC_ISSUER = ""
    command("sso", "passwords", "on")
    settings.OIDC_ISSUER = provider.url

    assert can_log_in("admin")
    assert provider.requests == []
    assert event_types("password_login") == ["password_login.disabled", "password_login.enabled"]


@pytest.mark.usefixtures("passwords_off")
@pytest.mark.parametrize("issuer", ["", "https://successor.example"])
def test_passwords_work_again_once_the_provider_is_removed_or_replaced(settings, issuer):
    settings.OIDC_ISSUER = issuer

    assert can_log_in("admin")


def test_the_check_command_reports_the_setup_and_a_broken_provider(provider, admin, command):
    _, output = command("sso", "check")
    assert "Redirect URI: http://127.0.0.1:8000/sso/callback/" in output
    assert "aren't linked: admin" in output

    provider.broken[DISCOVERY] = (404, "")
    with pytest.raises(CommandError, match="status 404"):
        command("sso", "check")


def test_deactivating_a_leaver_ends_every_way_in_and_activating_revives_none(
    provider, map_group, operator, command, queue
):
    map_group("ops")
    provider.link(operator)
    unused_session = provider.log_in()

    command("user", "deactivate", "Operator")

    assert operator.pages.get("/").status_code == 302
    assert (api_status(operator.token), can_log_in("operator")) == (401, False)
    assert "is deactivated" in text_of(provider.log_in(**OPS))
    assert roles(queue) == {"admin": "admin"}
    for arguments in (("create", "operator", "--role", "admin"), ("password", "operator")):
        with pytest.raises(CommandError, match="agency user activate operator"):
            command("user", *arguments)

    command("user", "activate", "operator")

    assert (logged_in_as(unused_session), api_status(operator.token), can_log_in("operator")) == (None, 401, False)
    assert logged_in_as(provider.log_in(**OPS)) == "operator"


def test_the_last_admin_can_be_deactivated_with_a_warning(admin, command, queue, capsys):
    for _ in range(2):
        command("user", "deactivate", "admin")

    assert "default has no admin" in capsys.readouterr().err
    assert roles(queue) == {}
    assert event_types("user.deact", "token.revoked", "member.") == [
        "user.deactivated",
        "token.revoked",
        "member.removed",
    ]
