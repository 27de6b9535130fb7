"""Browser notifications for new cases."""

from playwright.sync_api import expect

from tests.support.browsers import visit
from tests.support.desk import escalate_alone

# Headless Chromium can't show notifications, so record them instead.
RECORDER = """
window.shown = [];
window.Notification = class extends EventTarget {
  static permission = "%s";
  static requestPermission = async () => this.permission;
  constructor(title, { body }) { super(); shown.push(`${title}: ${body}`); window.latest = this; }
  close() {}
};
"""


def poll(page):
    """Poll now, wait until that is done, and take the notifications so far."""
    return page.evaluate("""async () => {
      dispatchEvent(new Event("online"));
      await navigator.locks.request(`agency:notified:${document.querySelector(".shell").dataset.user}`, () => {});
      return shown.splice(0);
    }""")


def test_notifications_are_off_until_asked_for_and_then_come_once_for_each_incident(page, server):
    page.context.add_init_script(RECORDER % "granted")
    visit(page, server, "/on-call/me/")
    escalate_alone(server.agent, "Before")
    assert poll(page) == []
    page.check("#browser-notifications")
    page.wait_for_function("() => shown.length === 1")
    assert poll(page) == ["Notifications are on: New cases will appear like this."]

    other_tab = page.context.new_page()
    other_tab.goto(f"{server.url}/history/")
    for _ in range(2):
        server.agent.escalate(summary="The ledger is stuck")
    assert poll(page) + poll(other_tab) == ["[default] A normal failure is waiting: The ledger is stuck"]
    other_tab.close()
    critical = server.agent.escalate(summary="Worse", severity="critical")
    assert poll(page) == ["[default] A critical failure is waiting: Worse"]
    with page.expect_popup() as opened:
        page.evaluate("latest.dispatchEvent(new Event('click'))")
    assert critical["id"] in opened.value.url
    opened.value.close()

    page.reload()
    page.uncheck("#browser-notifications")
    escalate_alone(server.agent, "After")
    assert poll(page) == []


def test_a_browser_that_blocks_notifications_says_so(page, server):
    page.context.add_init_script(RECORDER % "denied")
    visit(page, server, "/on-call/me/")
    page.click("#browser-notifications")
    expect(page.locator("#browser-notifications-problem")).to_contain_text("blocks Agency’s notifications")
    expect(page.locator("#browser-notifications")).not_to_be_checked()
