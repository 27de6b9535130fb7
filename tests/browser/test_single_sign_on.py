"""Single sign-on under the real CSP, against the npm package oidc-provider on another site than Agency's."""

import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browsers import log_in
from tests.support.servers import eventually, free_port, require_program

PROVIDER = Path(__file__).with_name("oidc_provider")
MAP_OPS = """
from escalations.models import Queue

Queue.objects.get().group_mappings.create(claim="groups", group="ops", role="operator")
"""


@pytest.fixture(scope="module")
def server(module_installations, seeded, tmp_path_factory):
    node = require_program("node", "nodejs")
    if not (PROVIDER / "node_modules").is_dir():
        pytest.skip("This test needs oidc-provider: run `npm ci --prefix tests/browser/oidc_provider`.")
    port = free_port()
    env = {
        "AGENCY_OIDC_ISSUER": f"http://localhost:{port}/.well-known/openid-configuration",
        "AGENCY_OIDC_CLIENT_ID": "agency",
        "AGENCY_OIDC_CLIENT_SECRET": "client-secret",
    }
    server = module_installations.make(seeded, env)
    log = tmp_path_factory.mktemp("provider") / "log"
    command = [node, PROVIDER / "server.js", str(port), f"{server.url}/sso/callback/"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as provider:
        try:
            server.python(MAP_OPS)
            server.start()
            eventually(lambda: "Listening" in log.read_text() or provider.poll() is not None)
            assert provider.poll() is None, log.read_text()
            yield server
        finally:
            provider.kill()


@pytest.fixture
def refused_page(browser):
    """Unlike `page`, it tolerates the console's note of an error status."""
    with browser.new_context() as context:
        yield context.new_page()


def sign_on(page, server, name, path="/login/", button="Log in"):
    page.goto(server.url + path)
    page.get_by_role("button", name="Single sign-on").click()
    page.fill("[name=login]", name)
    page.get_by_role("button", name=button).click()


def assert_refused(page, server, reason):
    expect(page.locator("main")).to_contain_text(reason)
    page.goto(f"{server.url}/history/")
    expect(page).to_have_url(f"{server.url}/login/?next=/history/")


def test_someone_in_a_mapped_group_reaches_the_case_that_they_were_paged_for(page, server):
    path = f"/escalations/{server.agent.escalate()['id']}/"
    assert "form-action 'self'" in page.goto(f"{server.url}/login/").headers["content-security-policy"]

    sign_on(page, server, "night-shift", path)

    expect(page).to_have_url(server.url + path)
    page.goto(f"{server.url}/account/")
    expect(page.locator("[name=username]")).to_have_value("night-shift")


def test_a_person_links_their_account_and_then_logs_in_with_one_click(page, server):
    log_in(page, server, "colleague")
    sign_on(page, server, "c.olleague", "/account/")
    expect(page.locator("#sso")).to_contain_text("linked to c.olleague")

    page.goto(f"{server.url}/logout/")
    page.get_by_role("button", name="Log out").click()
    page.get_by_role("button", name="Single sign-on").click()  # The provider remembers them.

    expect(page).to_have_url(f"{server.url}/")
    page.goto(f"{server.url}/account/")
    expect(page.locator("[name=username]")).to_have_value("colleague")


@pytest.mark.parametrize(
    ("name", "button", "reason"),
    [
        ("stranger", "Log in", "none of your groups has a role"),
        ("wrong-audience", "Log in", "its audience is another application"),
        ("wrong-issuer", "Log in", "it comes from another issuer"),
        ("night-shift", "Deny", "access_denied"),
    ],
)
def test_a_refused_login_says_why_and_gives_no_session(refused_page, server, name, button, reason):
    sign_on(refused_page, server, name, button=button)

    assert_refused(refused_page, server, reason)


def test_a_replayed_code_logs_nobody_in(page, refused_page, server):
    with page.expect_request("**/sso/callback/?*") as callback:
        sign_on(page, server, "day-shift")
    expect(page).to_have_url(f"{server.url}/")
    code = dict(parse_qsl(urlsplit(callback.value.url).query))["code"]

    refused_page.goto(callback.value.url)
    assert_refused(refused_page, server, "has been used already")

    # With the state of a new login, the code gets as far as the provider.
    with refused_page.expect_request("**/auth?*") as authorization:
        refused_page.get_by_role("button", name="Single sign-on").click()
    refused_page.wait_for_selector("[name=login]")
    state = dict(parse_qsl(urlsplit(authorization.value.url).query))["state"]
    refused_page.goto(f"{server.url}/sso/callback/?code={code}&state={state}")
    assert_refused(refused_page, server, "refused the login's code")
