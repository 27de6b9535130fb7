"""Fixtures and helpers for tests in Chromium."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.calls import PASSWORD
from tests.support.servers import ROLES, SESSION_PREFIX

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Chromium reads only the last --disable-features, so this repeats those of Playwright's that matter here.
_DISABLED_FEATURES = [
    # Each window would load two web pages for its address bar, at 0.7 seconds of CPU.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup"),
    *("AimEnabled", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints"),
    *("PreconnectToSearch", "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "ThirdPartyStoragePartitioning"),
    *("AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose"),
    "PaintHolding",
]
_ARGUMENTS = [*_OFFLINE, "--disable-gpu", f"--disable-features={','.join(_DISABLED_FEATURES)}"]
_TIMEOUT_MS = 20_000
# Chromium also logs each refused form, and each request that was aborted, made offline or met a stopped server.
# htmx repeats the latter.
_EXPECTED = re.compile(
    r"status of (409|422)|net::ERR_(ABORTED|INTERNET_DISCONNECTED|CONNECTION_(REFUSED|RESET)|EMPTY_RESPONSE)\b"
    r"|net::ERR_SOCKET_NOT_CONNECTED\b|^htmx:(afterRequest|sendError|sendAbort),"
)
_cookies = {}


def visit(page, server, path="/", name="operator"):
    """Open a page. Logging in is slow, so the seeded users have sessions already, and others log in once."""
    if name in ROLES and name in server.tokens:
        page.context.add_cookies([{"name": "sessionid", "value": SESSION_PREFIX + name, "url": server.url}])
    elif (server, name) in _cookies:
        page.context.add_cookies(_cookies[server, name])
    else:
        log_in(page, server, name)
        _cookies[server, name] = page.context.cookies()
    page.goto(server.url + path)


def log_in(page, server, name="operator"):
    page.goto(f"{server.url}/login/")
    page.fill("[name=username]", name)
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.wait_for_url(f"{server.url}/")


# Not session-scoped: while Playwright runs, its event loop makes Django refuse queries in this thread.
@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("This test needs Chromium: install the package chromium, or set CHROMIUM to its path.")
    expect.set_options(timeout=_TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_ARGUMENTS)
        yield browser
        browser.close()


@pytest.fixture
def make_page(browser, installations):
    """Make pages that fail their test if a script throws or the console shows an error, such as a CSP violation.

    Requesting `installations` makes the test's servers outlive its pages, so that no response is cut short.
    """
    contexts, errors = [], []

    def record_error(message):
        if message.type == "error" and not _EXPECTED.search(message.text):
            errors.append(f"{message.text} {message.location['url']}")

    def make(**options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1400, "height": 900}, **options}))
        page = contexts[-1].new_page()
        page.set_default_timeout(_TIMEOUT_MS)
        page.on("console", record_error)
        page.on("pageerror", lambda error: errors.append(str(error)))
        return page

    yield make
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(make_page):
    return make_page()
