import pytest
from django.core.exceptions import ImproperlyConfigured

from agency_site import environment

ISSUER = "https://login.example/realms/Staff"


@pytest.fixture
def read(monkeypatch):
    def read(issuer=ISSUER, client_id="agency", client_secret="hunter2"):
        for name, value in {"ISSUER": issuer, "CLIENT_ID": client_id, "CLIENT_SECRET": client_secret}.items():
            monkeypatch.setenv(f"AGENCY_OIDC_{name}", value)
        return environment.oidc()

    return read


@pytest.mark.parametrize(
    "pasted",
    [
        f" {ISSUER}/\n",
        f"{ISSUER}/.well-known/openid-configuration",
        f"{ISSUER}//.well-known/openid-configuration/",
        f"{ISSUER}/.well-known/openid-configuration?client_id=agency",
        "HTTPS://Login.Example/realms/Staff",
    ],
)
def test_every_spelling_of_the_issuer_is_the_same_issuer(read, pasted):
    assert read(pasted) == (ISSUER, "agency", "hunter2")


@pytest.mark.parametrize("issuer", ["http://localhost:8080/realms/a", "http://127.0.0.1:9", "http://[::1]:9"])
def test_plain_http_is_allowed_on_this_machine(read, issuer):
    assert read(issuer)[0] == issuer


@pytest.mark.parametrize(
    "issuer",
    [
        "login.example",
        "https://",
        "http://login.example",
        "https://login.example:port",
        "https://me:hunter2@login.example",
        "https://login.example/?realm=a",
        "https://login.example/a b",
        "https://login.example/.well-known/jwks.json",
        "/.well-known/openid-configuration",
    ],
)
def test_a_malformed_issuer_is_refused_and_not_quoted(read, issuer):
    with pytest.raises(ImproperlyConfigured, match="AGENCY_OIDC_ISSUER must") as error:
        read(issuer)
    assert "hunter2" not in str(error.value)


def test_the_three_settings_go_together(read):
    assert read("", "", " ") == ("", "", "")
    with pytest.raises(ImproperlyConfigured, match=r"needs AGENCY_OIDC_CLIENT_SECRET\."):
        read(client_secret="")
    with pytest.raises(ImproperlyConfigured, match="needs AGENCY_OIDC_ISSUER and AGENCY_OIDC_CLIENT_ID"):
        read("", "")


def test_scopes_always_include_openid(monkeypatch):
    monkeypatch.setenv("AGENCY_OIDC_SCOPES", "email, roles profile")

    assert environment.oidc_scopes() == ["openid", "email", "roles", "profile"]
