import pytest
from playwright.sync_api import expect

from tests.support.browsers import visit

_FILL = """
from escalations.models import *
queue = Queue.objects.get()
bots = Agent.objects.bulk_create(Agent(queue=queue, name=f"bot-{number:04}") for number in range(2000))
Token.objects.bulk_create(Token(agent=bot, digest=bot.name, hint=bot.name[-4:]) for bot in bots)
"""


@pytest.mark.parametrize("width", [1280, 375])
def test_an_admin_keeps_their_place_among_2000_agents(make_page, server, width):
    server.python(_FILL)
    page = make_page(viewport={"width": width, "height": 800})
    page.on("dialog", lambda dialog: dialog.accept())
    visit(page, server, "/settings/default/agents/", "admin")
    page.get_by_label("Find an agent by name").fill("BOT-19")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=BOT-19")
    page.get_by_role("link", name="Next page").click()
    row = page.get_by_role("row").filter(has_text="bot-1980")

    row.get_by_role("button", name="Revoke").click()
    expect(row.get_by_text("None, so it can't call")).to_be_in_viewport()
    expect(page.get_by_text("ends in 1980 is revoked")).to_be_in_viewport()

    row.get_by_role("link", name="Change").click()
    page.get_by_label("Supervisor", exact=True).fill("bot-1234")
    page.keyboard.press("Enter")
    expect(row.get_by_text("bot-1234")).to_be_in_viewport()

    page.get_by_role("link", name="Register an agent").click()
    page.get_by_label("Agent's name").fill("zebra")
    page.keyboard.press("Enter")
    expect(page.locator("#token")).to_be_in_viewport()
    expect(page.locator("#agents strong").first).to_have_text("zebra")
    expect(page.locator("#agents strong").nth(1)).to_have_text("bot-1950")
