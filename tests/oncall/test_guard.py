"""Every name here is resolved by a mock resolver, and every connection goes to the test's own loopback server."""

import socket
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from escalations.lib.outbound import guard, http
from escalations.lib.outbound.errors import DeliveryError
from tests.oncall.mock_servers import MockHttpServer
from tests.oncall.sample_message import send

for_httpx_and_apprise = pytest.mark.parametrize(("kind", "scheme"), [("slack", "http"), ("apprise", "json")])


@pytest.fixture(autouse=True)
def answers(monkeypatch):
    """The addresses that successive lookups of each name return. The last one repeats."""
    names = {"hooks.test": ["127.0.0.1"], "127.0.0.1": ["127.0.0.1"], "127.0.0.2": ["127.0.0.2"]}

    def getaddrinfo(host, port, *args, **kwargs):
        if host not in names:
            raise socket.gaierror("Name or service not known")
        address = names[host].pop(0) if len(names[host]) > 1 else names[host][0]
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port or 0))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setenv("no_proxy", "*")
    return names


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::a00:1"),
    ],
)
def test_these_addresses_count_as_private(settings, address):
    settings.OUTBOUND_ALLOW = []
    assert not guard.is_permitted(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_these_addresses_count_as_public(address):
    assert guard.is_permitted(ip_address(address))


@for_httpx_and_apprise
@pytest.mark.parametrize("host", ["hooks.test", "127.0.0.1"])
def test_a_private_address_is_refused_however_it_is_named(settings, receiver, kind, scheme, host):
    settings.OUTBOUND_ALLOW = ["other.test", "127.0.0.2"]
    with pytest.raises(DeliveryError, match="AGENCY_OUTBOUND_ALLOW"):
        send(kind, f"{scheme}://{host}:{receiver.port}/")
    assert receiver.requests == []


@for_httpx_and_apprise
@pytest.mark.parametrize("entry", ["127.0.0.1", "127.0.0.0/8", " Hooks.Test. ", "hooks.test:8080", "127.0.0.1:8080"])
def test_a_listed_host_address_or_network_is_reached(settings, receiver, kind, scheme, entry):
    settings.OUTBOUND_ALLOW = [entry]
    send(kind, f"{scheme}://hooks.test:{receiver.port}/")
    assert "revoked" in str(receiver.take())


@for_httpx_and_apprise
def test_dns_rebinding_is_blocked(settings, answers, kind, scheme):
    settings.OUTBOUND_ALLOW = ["127.0.0.2"]
    answers["hooks.test"] = ["127.0.0.2", "127.0.0.1"]
    with MockHttpServer("127.0.0.2") as allowed:
        send(kind, f"{scheme}://hooks.test:{allowed.port}/")
        assert allowed.take()
    with MockHttpServer() as private, pytest.raises(DeliveryError, match="private address"):
        send(kind, f"{scheme}://hooks.test:{private.port}/")
    assert private.requests == []


@for_httpx_and_apprise
def test_a_redirect_cannot_reach_a_private_address(receiver, kind, scheme):
    with MockHttpServer("127.0.0.2") as private:
        receiver.failing = (307, "", {"Location": private.url})
        with pytest.raises(DeliveryError, match=r"redirects are not followed|private address"):
            send(kind, f"{scheme}://127.0.0.1:{receiver.port}/")
        assert private.requests == []


def test_a_name_that_does_not_resolve_is_named_in_the_failure():
    with pytest.raises(DeliveryError, match=r"Couldn't reach missing\.test"):
        send("slack", "https://missing.test/")


def test_the_certificate_is_checked_against_the_name_and_not_the_address(tmp_path, monkeypatch):
    pem = tmp_path / "hooks.pem"
    pem.write_bytes(self_signed("hooks.test"))
    server_side = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server_side.load_cert_chain(pem)
    monkeypatch.setattr(http, "_tls", lambda: ssl.create_default_context(cafile=pem))
    with MockHttpServer(tls=server_side) as secure:
        send("slack", f"https://hooks.test:{secure.port}/")
        assert secure.take()
        with pytest.raises(DeliveryError, match="CERTIFICATE_VERIFY_FAILED"):
            send("slack", f"https://127.0.0.1:{secure.port}/")


def self_signed(host):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host)])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.sign(key, hashes.SHA256()).public_bytes(pem)
