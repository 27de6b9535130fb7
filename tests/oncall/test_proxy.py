"""AGENCY_OUTBOUND_PROXY and private certificate authorities. Every connection goes to the test's own servers."""

from ipaddress import ip_address

import pytest
import requests

from agency_site import environment
from escalations.lib.outbound import guard, http
from escalations.lib.outbound.errors import DeliveryError
from tests.oncall.mock_proxy import MockProxy
from tests.oncall.mock_servers import MockHttpServer
from tests.oncall.sample_message import LINK, send
from tests.support.advisors import MockModel, advise, configure
from tests.support.callers import case_path

PUBLIC = "127.0.0.3"  # Stands in for a public address.

for_httpx_and_apprise = pytest.mark.parametrize(("kind", "scheme"), [("slack", "http"), ("apprise", "json")])


@pytest.fixture(autouse=True)
def nothing_is_listed(loopback_only, names, settings, monkeypatch):
    settings.OUTBOUND_ALLOW = []
    monkeypatch.setattr(guard, "_is_public", lambda address: address == ip_address(PUBLIC))


@pytest.fixture
def set_proxy(settings, monkeypatch):
    def apply(url):
        monkeypatch.setenv("AGENCY_OUTBOUND_PROXY", url)
        settings.OUTBOUND_PROXY = environment.outbound_proxy()

    return apply


@pytest.fixture
def proxy(set_proxy):
    with MockProxy() as mock:
        set_proxy(mock.url)
        yield mock


@pytest.fixture
def trusted(authority, monkeypatch):
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(name, str(authority.ca_file))


@pytest.fixture
def secure(authority):
    with MockHttpServer(tls=authority.server_context()) as mock:
        yield mock


@for_httpx_and_apprise
@pytest.mark.parametrize("resolves", [True, False])
def test_plain_http_goes_through_a_proxy_on_a_private_address(proxy, receiver, names, kind, scheme, resolves):
    if resolves:
        names["hooks.test"] = [PUBLIC]
    proxy.routes["hooks.test:80"] = receiver
    send(kind, f"{scheme}://hooks.test/path")
    assert LINK in str(receiver.take())
    assert proxy.seen == [("POST", "hooks.test:80")]


@for_httpx_and_apprise
@pytest.mark.parametrize("proxy_has_tls", [False, True])
def test_https_is_tunnelled_and_the_target_never_sees_the_proxys_login(
    set_proxy, authority, trusted, secure, kind, scheme, proxy_has_tls
):
    with MockProxy(authority.server_context() if proxy_has_tls else None) as proxy:
        set_proxy(proxy.url)
        proxy.routes["hooks.test:443"] = secure
        send(kind, f"{scheme}s://hooks.test/path")
    assert LINK in str(secure.take())
    assert proxy.seen == [("CONNECT", "hooks.test:443")]
    assert "proxy-authorization" not in secure.requests[0].headers


def test_pagerduty_and_a_webhook_are_paged_through_the_proxy(
    clock, agent, add_channel, proxy, pager, webhook, settings
):
    settings.PAGERDUTY_URL = "http://pagerduty.test/v2/enqueue"
    webhook.secret = add_channel("webhook", "http://hooks.test/").secret
    proxy.routes = {"pagerduty.test:80": pager, "hooks.test:80": webhook}
    agent.escalate()
    clock.passes()
    assert pager.take_actions() == ["trigger"]
    assert webhook.take()["type"] == "message.page"


@pytest.mark.parametrize("is_proxied", [True, False])
def test_the_advisor_uses_the_proxy_and_a_private_authority(
    transactional_db, agent, admin, proxy, names, settings, authority, trusted, is_proxied
):
    with MockModel(tls=authority.server_context()) as model:
        proxy.routes[f"hooks.test:{model.port}"] = model
        if not is_proxied:
            names["hooks.test"] = ["127.0.0.1"]
            settings.OUTBOUND_ALLOW = ["hooks.test"]
        configure(admin, model, base_url=f"https://hooks.test:{model.port}/v1")
        escalation = agent.escalate()
        advise()
    assert "Use the backup account" in admin.page(case_path(escalation)).text()
    assert bool(proxy.seen) == is_proxied


@for_httpx_and_apprise
def test_a_certificate_is_still_checked_through_the_proxy(proxy, trusted, secure, kind, scheme):
    proxy.routes["other.test:443"] = secure
    with pytest.raises(DeliveryError):
        send(kind, f"{scheme}s://other.test/")
    assert proxy.seen == [("CONNECT", "other.test:443")]
    assert secure.requests == []


@for_httpx_and_apprise
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "app.localhost", "private.test", "mixed.test"])
def test_a_private_target_is_refused_before_the_proxy_is_asked(proxy, receiver, names, kind, scheme, host):
    names.update({"private.test": ["127.0.0.1"], "mixed.test": [PUBLIC, "127.0.0.1"]})
    with pytest.raises(DeliveryError, match="AGENCY_OUTBOUND_ALLOW"):
        send(kind, f"{scheme}://{host}:{receiver.port}/")
    assert proxy.seen == receiver.requests == []


@for_httpx_and_apprise
def test_the_proxy_itself_is_not_a_permitted_target(proxy, kind, scheme):
    with pytest.raises(DeliveryError, match="private address"):
        send(kind, f"{scheme}://127.0.0.1:{proxy.port}/")
    assert proxy.seen == []


@for_httpx_and_apprise
def test_a_redirect_cannot_reach_a_private_address_through_the_proxy(proxy, receiver, kind, scheme):
    proxy.routes["hooks.test:80"] = receiver
    receiver.failing = (307, "", {"Location": receiver.url})
    with pytest.raises(DeliveryError, match=r"redirects are not followed|private address"):
        send(kind, f"{scheme}://hooks.test/")
    assert len(proxy.seen) == len(receiver.requests) == 1


@for_httpx_and_apprise
@pytest.mark.parametrize("entry", ["hooks.test", "127.0.0.0/30"])
def test_a_listed_private_host_is_reached_directly(proxy, receiver, names, settings, kind, scheme, entry):
    settings.OUTBOUND_ALLOW = [entry]
    names["hooks.test"] = ["127.0.0.1"]
    send(kind, f"{scheme}://hooks.test:{receiver.port}/")
    assert receiver.take()
    assert proxy.seen == []
    assert "proxy-authorization" not in receiver.requests[0].headers


@for_httpx_and_apprise
@pytest.mark.parametrize(("password", "status"), [("wrong-HUSH", "407"), ("p/ss#w@rd", "403")])
def test_a_refusal_by_the_proxy_is_named_and_retried(proxy, set_proxy, kind, scheme, password, status):
    set_proxy(f"http://agency:{password}@127.0.0.1:{proxy.port}")
    with pytest.raises(DeliveryError, match=f"outbound proxy .*{status}") as caught:
        send(kind, f"{scheme}s://hooks.test/s3cr3t")
    assert type(caught.value) is DeliveryError
    assert password not in str(caught.value)
    assert "s3cr3t" not in str(caught.value)


@for_httpx_and_apprise
def test_a_proxy_that_cannot_be_reached_is_named(set_proxy, kind, scheme):
    set_proxy("http://missing.test:3128")
    with pytest.raises(DeliveryError, match="outbound proxy"):
        send(kind, f"{scheme}s://hooks.test/")


def test_an_ipv6_target_is_named_to_the_proxy_in_brackets(proxy, monkeypatch):
    monkeypatch.setattr(guard, "_is_public", lambda address: True)
    with pytest.raises(DeliveryError, match="403"):
        send("slack", "https://[::1]/")
    assert proxy.seen == [("CONNECT", "[::1]:443")]


def test_other_users_of_requests_are_left_alone(proxy, receiver):
    proxy.routes["hooks.test:80"] = receiver
    send("apprise", "json://hooks.test/")
    requests.post(receiver.url, json={}, timeout=30)
    assert len(receiver.take_all()) == 2
    assert len(proxy.seen) == 1


@pytest.mark.parametrize(
    ("kind", "scheme", "variable"), [("slack", "https", "SSL_CERT_FILE"), ("apprise", "jsons", "REQUESTS_CA_BUNDLE")]
)
def test_a_private_authority_is_trusted_once_its_variable_is_set(
    settings, authority, secure, monkeypatch, kind, scheme, variable
):
    settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    target = f"{scheme}://127.0.0.1:{secure.port}/"
    with pytest.raises(DeliveryError):
        send(kind, target)
    monkeypatch.setenv(variable, str(authority.ca_file))
    http._tls.cache_clear()  # As a restart would.
    send(kind, target)
    assert secure.take()


def test_a_missing_certificate_file_is_named(settings, secure, monkeypatch, tmp_path):
    settings.OUTBOUND_ALLOW = ["127.0.0.1"]
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    with pytest.raises(DeliveryError, match="SSL_CERT_FILE"):
        send("slack", f"https://127.0.0.1:{secure.port}/")
