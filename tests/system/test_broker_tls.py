"""A rediss:// broker, against a real Redis with a certificate from a private authority."""

import subprocess
from contextlib import suppress

import pytest
import redis
from kombu import Connection
from kombu.exceptions import OperationalError

from agency_site import environment
from tests.support.certificates import Authority
from tests.support.servers import eventually, free_port, require_program

pytestmark = pytest.mark.e2e

VERIFY = "?ssl_cert_reqs=required&ssl_check_hostname=true"
WARNING = "certificate isn't verified"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def broker_url(authority, tmp_path_factory):
    port = free_port()
    url = f"rediss://127.0.0.1:{port}/0"
    command = [
        require_program("redis-server", "redis-server"),
        *("--bind", "127.0.0.1", "--port", "0", "--save", "", "--dir", tmp_path_factory.mktemp("redis")),
        *("--tls-port", str(port), "--tls-auth-clients", "no"),
        *("--tls-cert-file", authority.server_file, "--tls-key-file", authority.server_file),
    ]

    def answers():
        with suppress(redis.ConnectionError), redis.Redis.from_url(url, ssl_cert_reqs="none") as client:
            return client.ping()

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(answers)
            yield url
        finally:
            process.kill()


def connect(url):
    with Connection(url) as connection:
        return connection.ensure_connection(max_retries=0).connected


@pytest.mark.parametrize("options", ["", "?ssl_cert_reqs=none", "?ssl_cert_reqs=CERT_NONE"])
def test_there_is_a_warning_where_any_certificate_is_accepted(broker_url, options):
    assert connect(broker_url + options)
    assert WARNING in environment.broker_warning(broker_url + options)


@pytest.mark.parametrize("options", [VERIFY, "?ssl_cert_reqs=optional", "?ssl_check_hostname=true"])
def test_there_is_no_warning_where_an_untrusted_certificate_is_refused(broker_url, options):
    with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        connect(broker_url + options)
    assert environment.broker_warning(broker_url + options) == ""


def test_a_private_authority_can_be_trusted_and_the_host_name_is_checked(broker_url, authority, monkeypatch):
    assert connect(f"{broker_url}{VERIFY}&ssl_ca_certs={authority.ca_file}")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.ca_file))
    assert connect(broker_url + VERIFY)
    with pytest.raises(OperationalError, match="mismatch"):
        connect(broker_url.replace("127.0.0.1", "127.1") + VERIFY)


@pytest.mark.parametrize("verifies", [False, True])
def test_the_server_and_the_worker_run_and_warn_unless_they_verify(
    installations, seeded, broker_url, authority, tmp_path, verifies
):
    options = f"{VERIFY}&ssl_ca_certs={authority.ca_file}" if verifies else ""
    server = installations.make(seeded, {"AGENCY_BROKER_URL": broker_url + options}).start()
    log = tmp_path / "worker.log"
    has_run = "from escalations.models import Heartbeat; print(Heartbeat.objects.exists())"
    with (
        log.open("w") as output,
        subprocess.Popen([*server.program, "worker"], env=server.env, stdout=output, stderr=output) as worker,
    ):
        try:
            eventually(lambda: "True" in server.python(has_run), 90)
        finally:
            worker.kill()
    assert (WARNING in server.log) == (WARNING in log.read_text()) == (not verifies)
