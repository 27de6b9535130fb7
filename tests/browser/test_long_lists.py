import pytest
from playwright.sync_api import expect

from tests.support.browsers import visit
from tests.support.desk import escalate_alone

CROWD = """
from escalations.models import *
queue = Queue.objects.get()
for number in range(60):
    Agent.objects.create(queue=queue, name=f"worker-{number:02}")
    Membership.objects.create(queue=queue, role="operator", user=User.objects.create(username=f"person-{number:02}"))
"""


@pytest.mark.parametrize("width", [1280, 375])
def test_an_agent_and_a_colleague_are_chosen_by_typing_when_there_are_many(make_page, server, width):
    server.python(CROWD)
    case = escalate_alone(server.agent, "First")
    page = make_page(viewport={"width": width, "height": 800})
    visit(page, server)
    page.get_by_title("Filter (f)").click()
    page.fill("#filter-agent", "ledger")
    expect(page.locator("#list-head")).to_contain_text("Similar names: ledger-bot.")

    visit(page, server, f"/escalations/{case['id']}/")
    page.click("#assign-menu")
    page.get_by_label("User name").fill("person-59")
    page.keyboard.press("Enter")
    expect(page.locator("#case-status")).to_contain_text("Assigned to person-59")
    page.click("#assign-menu")
    page.click("button[value=person-00]")
    expect(page.locator("#case-status")).to_contain_text("Assigned to person-00")

    page.click(".decision[data-action=resubmit] > summary")
    page.get_by_text("Hand off to another agent").click()
    page.fill("[name=handoff]", "59")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#resubmit-handoff_error")).to_contain_text("Similar names: worker-59.")
    page.fill("[name=handoff]", "worker-59")
    page.keyboard.press("Control+Enter")
    assert server.agent.poll(case, wait=30)["decision"]["handoff"]["agent"] == "worker-59"
