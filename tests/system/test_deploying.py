"""Agency installed from a wheel, and behind nginx."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.support.calls import FAILURE
from tests.support.servers import ROOT, eventually, free_port, log_in_over_http, require_program
from tests.support.waiting import wait_until_parked

LIMIT = 10 << 20


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_pip_builds_a_wheel_from_git_that_serves_outside_the_checkout(installations, tmp_path):
    git = require_program("git", "git")
    source = tmp_path / "source"
    target = tmp_path / "installed"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "agency-data", "tests")
    shutil.copytree(ROOT, source, ignore=ignored)
    shutil.copy(ROOT / ".gitignore", source)
    for step in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit --no-gpg-sign -m test"):
        run(git, *step.split(), cwd=source)
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir", "--no-compile"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", target, f"git+{source.as_uri()}")
    shutil.rmtree(source)

    server = installations.make(env={"PYTHONPATH": str(target)})
    server.program = [sys.executable, target / "bin/agency"]
    server.cwd = tmp_path
    assert re.fullmatch(r"Agency \d+\.\d+\.\d+\n", server.run("--version").stdout)
    server.start()
    with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as browser:
        setup = browser.get(re.search(r"http://\S+/setup/\S+", server.log)[0])
        assert 'type="password"' in setup.text
        for page in (setup, browser.get("/api/v1/docs")):
            files = re.findall(r'"(/static/[^"]+)"', page.text)
            assert {browser.get(file).status_code for file in files} == {200}
        assert browser.get("/metrics").status_code == 404


def test_help_lists_agencys_own_commands_and_makes_no_data_folder(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "AGENCY_DATA_DIR"}
    output = run(sys.executable, ROOT / "manage.py", "--help", cwd=tmp_path, env=env)
    commands = re.findall(r"^  (\S+)", output, re.MULTILINE)
    assert commands[0] == "serve"
    assert "migrate" not in commands
    assert not list(tmp_path.iterdir())
    documented = (ROOT / "docs/settings.md").read_text()
    assert [command for command in commands if f"`agency {command}" not in documented] == []


def test_every_setting_is_documented():
    source = "".join(file.read_text() for file in (ROOT / "agency_site").glob("*.py"))
    documented = (ROOT / "docs/settings.md").read_text()
    assert {name for name in re.findall(r'"(AGENCY_\w+)"', source) if f"`{name}`" not in documented} == set()


def test_the_deployment_check_is_clean_under_https(installations):
    server = installations.make(env={"AGENCY_BASE_URL": "https://agency.example.com"})
    assert "no issues" in server.run("check", "--deploy", "--fail-level", "WARNING").stdout


@pytest.fixture(scope="module")
def proxied(module_installations, seeded, tmp_path_factory):
    """The server, and a client that reaches it through deploy/nginx.conf."""
    nginx = shutil.which("nginx", path="/usr/sbin") or require_program("nginx", "nginx")
    folder = tmp_path_factory.mktemp("nginx")
    port = free_port()
    url = f"https://127.0.0.1:{port}"
    server = module_installations.make(seeded, {"AGENCY_BASE_URL": url, "AGENCY_TRUSTED_PROXIES": "127.0.0.1"}).start()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=agency -addext subjectAltName=IP:127.0.0.1"
    files = "-keyout privkey.pem -out fullchain.pem"
    run(require_program("openssl", "openssl"), *request.split(), *files.split(), cwd=folder)
    example = (ROOT / "deploy/nginx.conf").read_text().replace("/etc/ssl/agency", str(folder))
    example = example.replace(":8000", f":{server.port}").replace("listen 443", f"listen 127.0.0.1:{port}")
    spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    whole = f"daemon off; master_process off; pid pid; error_log log; events {{}} http {{ {spools}\n{example} }}"
    (folder / "nginx.conf").write_text(("user root;" if os.geteuid() == 0 else "") + whole)
    trust = ssl.create_default_context(cafile=folder / "fullchain.pem")
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "log"]) as process:
        try:
            eventually(lambda: _listens(port))
            with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=90) as client:
                yield server, client
        finally:
            process.kill()


def _listens(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True


def test_people_log_in_through_nginx(proxied):
    server, client = proxied
    response = log_in_over_http(client, "operator")
    assert all("Secure" in cookie for cookie in response.headers.get_list("Set-Cookie"))
    case = client.get(server.agent.escalate()["url"])
    assert case.status_code == 200
    assert "max-age" in case.headers["Strict-Transport-Security"]


def test_a_long_poll_is_answered_through_nginx(proxied):
    server, client = proxied
    escalation = server.agent.escalate()
    headers = {"Authorization": f"Bearer {server.agent.token}"}
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(client.get, f"/api/v1/escalations/{escalation['id']}/decision?wait=60", headers=headers)
        wait_until_parked(server, 1)
        server.operator.decide(escalation, "resolve", result=42)
        assert poll.result(30).json()["decision"]["result"] == 42


def test_nginx_passes_the_largest_body_and_a_larger_one_gets_agencys_own_413(proxied):
    server, client = proxied
    headers = {"Authorization": f"Bearer {server.agent.token}"}
    body = json.dumps(FAILURE)
    assert client.post("/api/v1/escalations", content=body.ljust(LIMIT), headers=headers).status_code == 201
    refused = client.post("/api/v1/escalations", content=body.ljust(LIMIT + 1), headers=headers)
    assert (refused.status_code, "10 MiB" in refused.json()["detail"]) == (413, True)
