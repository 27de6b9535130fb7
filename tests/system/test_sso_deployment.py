"""Single sign-on in real processes: turning it on, backups, and a provider that hangs."""

import json
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import httpx

from tests.sso.mock_provider import DISCOVERY, MockProvider
from tests.support.servers import eventually, log_in_over_http

LOADED_MODULES = """
import sys
from django.test import Client

Client().get("/login/")
print([name for name in sys.modules if name.startswith(("allauth", "jwt"))])
"""


def open_browser(server):
    return httpx.Client(base_url=server.url, trust_env=False, timeout=60)


def post(browser, path):
    browser.get("/login/")
    return browser.post(path, data={"csrfmiddlewaretoken": browser.cookies["csrftoken"]})


def test_a_server_without_a_provider_never_loads_the_libraries(seeded):
    assert seeded.python(LOADED_MODULES).strip() == "[]"


def test_a_restart_turns_it_on_and_neither_backups_nor_other_logins_depend_on_the_provider(
    installations, seeded, tmp_path
):
    with ThreadPoolExecutor(3) as pool, MockProvider() as provider:
        server = installations.make(seeded, provider.env | {"_AGENCY_OIDC_TIMEOUT_SECONDS": "600"}).start()
        with open_browser(server) as browser:
            log_in_over_http(browser, "admin")
            assert browser.get(provider.authorize(post(browser, "/sso/link/"))).headers["Location"] == "/account/"

        with ZipFile(server.run("backup", tmp_path).stdout.strip()) as backup:
            apps = {app for app, _ in json.loads(backup.read("agency-backup.json"))["migrations"]}
            assert not apps & {"account", "socialaccount"}
            assert [name for name in backup.namelist() if "account_" in name] == []
            assert b"id-1" in backup.read("tables/escalations_identity.jsonl")

        def wait_for_the_provider():
            with open_browser(server) as browser:
                return post(browser, "/sso/login/")

        provider.requests.clear()
        provider.broken[DISCOVERY] = None
        waiting = [pool.submit(wait_for_the_provider) for _ in range(3)]
        eventually(lambda: len(provider.requests) >= 3)
        with open_browser(server) as browser:
            log_in_over_http(browser, "operator")
            assert browser.get("/").status_code == 200
        assert not any(each.done() for each in waiting)

    assert all("Single sign-on failed" in each.result().text for each in waiting)
    eventually(lambda: server.logged(level="warning"))  # The log is written in batches.
    assert "couldn't reach it" in server.logged(level="warning")[0]["message"]
    assert server.logged(level="error") == []
