import pytest
from playwright.sync_api import expect

from tests.support.browsers import visit

AGENTS = "/settings/default/agents/"


@pytest.fixture
def slow_page(page, shared_server):
    visit(page, shared_server, AGENTS, "admin")
    conditions = {"offline": False, "latency": 300, "downloadThroughput": -1, "uploadThroughput": -1}
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", conditions)
    return page


def expect_tokens(page, server, name, count):
    page.goto(server.url + AGENTS)
    expect(page.locator("#agents tr", has_text=name).get_by_role("button", name="Revoke")).to_have_count(count)


def test_a_double_click_and_a_reload_show_the_one_token(slow_page, shared_server):
    page = slow_page
    page.fill("#id_name", "clicked-bot")

    page.get_by_role("button", name="Create token").dblclick()
    token = page.inner_text("#token")
    page.reload()

    expect(page.get_by_role("heading", name="Already sent")).to_be_visible()
    expect(page.locator("#secret")).to_have_text(token)
    expect_tokens(page, shared_server, "clicked-bot", 1)


def test_a_form_acts_with_other_values_after_back(slow_page, shared_server):
    page = slow_page
    for name in ("first-bot", "second-bot"):
        page.fill("#id_name", name)
        page.press("#id_name", "Enter")
        expect(page.locator("#new-token")).to_contain_text(name)
        page.wait_for_load_state()
        page.go_back()

    expect_tokens(page, shared_server, "second-bot", 1)
