"""Every screen of the desk has no serious axe violations, and no horizontal scrolling on a phone."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.support.browsers import visit
from tests.support.callers import case_path

UNBROKEN = "x" * 180
SIDEWAYS = """[...document.querySelectorAll("html, #case, .case-list-scroll")]
    .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.id || box.className || box.localName)"""


@pytest.fixture(scope="module")
def paths(shared_server):
    agent, operator = shared_server.agent, shared_server.operator
    decided = agent.escalate(attempts=[{"error": "Timed out"}])
    operator.decide(decided, message=UNBROKEN)
    agent.escalate()
    failure = agent.escalate(
        task_id=UNBROKEN,
        brief={"task": UNBROKEN, "context": {UNBROKEN: {"deep": [{"deeper": {"deepest": UNBROKEN}}]}}},
        severity="critical",
        labels={"env": UNBROKEN},
        timeout_seconds=9000,
        attempts=[{"error": f"Timed out {UNBROKEN}"}],
        transcript=[{"role": "user", "content": UNBROKEN}],
    )
    call = {"name": "refund", "args": {"order": UNBROKEN, "amount": 20}}
    approval = agent.escalate(kind="approval", severity="high", brief={"task": "Refund", "call": call})
    return [case_path(failure), case_path(approval), f"{case_path(decided)}?view=decided", "/?agent=nobody"]


def serious(page):
    """Only the colours differ in dark mode, so only they are checked twice."""
    found = []
    for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        found += Axe().run(page, options={"resultTypes": ["violations"], **rules}).response["violations"]
    return [
        (each["id"], node["html"][:150])
        for each in found
        for node in each["nodes"]
        if each["impact"] in ("serious", "critical")
    ]


def test_axe_finds_nothing_serious_in_light_or_dark(page, shared_server, paths):
    for path in reversed(paths):
        visit(page, shared_server, path)
        assert serious(page) == [], path
    for key in ("e", "f", "?"):
        page.keyboard.press(key)
        assert serious(page) == [], key
        page.keyboard.press("Escape")


def test_nothing_scrolls_sideways_on_a_phone(make_page, shared_server, paths):
    page = make_page(viewport={"width": 375, "height": 700})
    visit(page, shared_server)
    linked = page.evaluate("[...document.querySelectorAll('.sidebar a:not([href^=\"/api\"])')].map((a) => a.pathname)")
    for path in (*linked, "/?view=decided", *paths):
        page.goto(shared_server.url + path)
        page.evaluate("document.querySelectorAll('.fold').forEach((fold) => (fold.open = true))")
        assert page.evaluate(SIDEWAYS) == [], path
