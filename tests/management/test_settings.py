"""Settings that hold a URL, and those for HSTS."""

import traceback

import pytest
from django.core.exceptions import ImproperlyConfigured

from agency_site import environment

READERS = {
    "AGENCY_BASE_URL": environment.base_url,
    "AGENCY_BROKER_URL": environment.broker_url,
    "AGENCY_EMAIL_URL": environment.email,
    "AGENCY_OUTBOUND_PROXY": environment.outbound_proxy,
    "DATABASE_URL": lambda: environment.database(environment.text("DATABASE_URL"), None),
}


@pytest.fixture
def read(monkeypatch):
    def read(name, value):
        monkeypatch.setenv(name, value)
        return READERS[name]()

    return read


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("AGENCY_BASE_URL", url) for url in ("https://u:HUSH@host/path", "https://u:[HUSH]@host")),
        *(
            ("AGENCY_BROKER_URL", f"redis://:{word}@host")
            for word in ("HUSH/x", "HUSH#x", "HUSH?x", "[HUSH]", "1;HUSH")
        ),
        *(("AGENCY_BROKER_URL", url) for url in ("redis://:x@HUSH/x@host", "amqp://u:12/HUSH@host")),
        ("AGENCY_BROKER_URL", "rediss://:HUSH@host?ssl_cert_reqs=yes"),
        *(("AGENCY_EMAIL_URL", url) for url in ("smtp://u:HUSH", "smtp://u:HUSH@host:port", "imap://u:HUSH@host")),
        *(("AGENCY_OUTBOUND_PROXY", url) for url in ("u:HUSH@host:3128", "socks5://u:HUSH@host", "http://u:HUSH")),
        *(("AGENCY_OUTBOUND_PROXY", url) for url in ("http://u:HUSH@host/proxy.pac", "http://u:HUSH@:3128")),
        *(("DATABASE_URL", f"postgres://u:{word}@host/name") for word in ("x@HUSH/x", "12/HUSH", "/HUSH=", "HUSH?x")),
    ],
)
def test_an_invalid_url_is_an_error_that_names_the_setting_but_not_the_password(read, name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as raised:
        read(name, value)
    assert "HUSH" not in "".join(traceback.format_exception(raised.value)).upper()


@pytest.mark.parametrize(
    "password", ["a/b", "a#b", "a?b", "12/b", "/b=", "a@b/c", "[a]", "a:b+c", "100%", "?a=b", "a@b?c=d"]
)
def test_a_mail_password_can_be_pasted_as_it_is(read, password):
    config = read("AGENCY_EMAIL_URL", f"smtp+tls://me@example.com:{password}@mail.test:587")
    parts = [config[f"EMAIL_{name}"] for name in ("HOST_USER", "HOST_PASSWORD", "HOST", "PORT")]
    assert parts == ["me@example.com", password, "mail.test", 587]


def test_an_at_sign_in_an_option_is_not_taken_for_a_login(read):
    assert read("AGENCY_EMAIL_URL", "smtp://mail.test:25/?from=me@example.com")["EMAIL_HOST"] == "mail.test"


@pytest.mark.parametrize(
    "url",
    [
        "postgres://u:a#b@host/name",
        "postgres://u:a%2Fb@host/my@name",
        "postgres://u:p@host/name?sslrootcert=/home/me@example.com/ca.pem",
        "postgres://u:p@//run/postgresql/name",
        "postgres://u:p@one:5432,two:5432/name",
    ],
)
def test_an_unusual_database_url_is_accepted(read, url):
    assert read("DATABASE_URL", url)["NAME"].endswith("name")


@pytest.mark.parametrize(
    "url",
    [
        "memory://",
        "redis://:a%2Fb@[::1]:6379/0",
        "redis://one;redis://two",
        "redis+socket:///run/redis@agency/redis.sock",
        "amqp://u:p@host/team@prod",
    ],
)
def test_an_unusual_broker_url_is_accepted_without_a_warning(read, url):
    assert read("AGENCY_BROKER_URL", url) == url
    assert environment.broker_warning(url) == ""


@pytest.mark.parametrize(
    ("value", "header"), [("", "max-age=31536000; includeSubDomains; preload"), ("false", "max-age=31536000")]
)
def test_hsts_can_leave_out_subdomains_and_the_deployment_check_still_passes(installations, value, header):
    env = {"AGENCY_BASE_URL": "https://agency.example.com", "AGENCY_HSTS_INCLUDE_SUBDOMAINS": value}
    server = installations.make(env=env)
    code = "from django.test import Client; print(Client().get('/healthz', secure=True)['Strict-Transport-Security'])"
    assert server.python(code).strip() == header
    assert "no issues" in server.run("check", "--deploy", "--fail-level", "WARNING").stdout


@pytest.mark.parametrize(
    "url",
    ["amqp://host/v@x", "sqla+postgresql://u:p@h1:5432,h2:5432/db", "azureservicebus://Root:ab/c+d=@namespace"],
)
def test_a_broker_url_in_its_transports_own_syntax_is_accepted(read, url):
    assert read("AGENCY_BROKER_URL", url) == url


@pytest.mark.parametrize("login", ["", "u:p@"])
def test_a_database_socket_may_be_in_a_folder_with_an_at_sign(read, login):
    assert read("DATABASE_URL", f"postgres://{login}//var/postgresql@16/db")["HOST"] == "/var/postgresql@16"


def test_a_proxy_password_may_hold_a_percent_sign_but_must_be_ascii(read):
    assert read("AGENCY_OUTBOUND_PROXY", "http://u:50%off%21@proxy:3128") == "http://u:50%25off%21@proxy:3128"
    with pytest.raises(ImproperlyConfigured, match="must be ASCII"):
        read("AGENCY_OUTBOUND_PROXY", "http://u:pässword@proxy:3128")
