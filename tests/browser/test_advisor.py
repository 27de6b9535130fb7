"""A suggestion reaches the open case by itself."""

import pytest
from playwright.sync_api import expect

from tests.support.advisors import ADVICE, SETTINGS, MockModel
from tests.support.browsers import visit
from tests.support.callers import case_path


def test_a_suggestion_appears_without_disturbing_a_form_being_filled_in(page, make_page, installations, seeded):
    server = installations.make(seeded, {"AGENCY_OUTBOUND_ALLOW": "127.0.0.1"}).start()
    with MockModel() as model:
        model.answering.clear()
        visit(page, server, SETTINGS, "admin")
        page.check("[name=enabled]")
        page.fill("[name=base_url]", model.url)
        page.fill("[name=model]", "small-model")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("The advisor is on")).to_be_visible()
        path = case_path(server.agent.escalate())
        page.goto(server.url + path)
        page.click(".decision[data-action=resubmit] > summary")
        message = page.locator("#resubmit-message")
        message.fill("Try the")
        phone = make_page(viewport={"width": 375, "height": 800})
        visit(phone, server, path)
        comment = phone.locator("#history textarea")
        comment.fill("Looking")
        tops = [field.bounding_box()["y"] for field in (message, comment)]

        model.answering.set()
        for each in (page, phone):
            expect(each.locator("#suggestion")).to_contain_text(ADVICE["summary"])

    assert [field.bounding_box()["y"] for field in (message, comment)] == pytest.approx(tops, abs=2)
    expect(comment).to_have_value("Looking")
    page.keyboard.type(" other key")
    expect(message).to_have_value("Try the other key")

    page.once("dialog", lambda dialog: dialog.accept())  # It asks before it replaces the draft.
    page.get_by_role("link", name="Fill the amend form").press("Enter")
    expect(message).to_have_value(ADVICE["change"])
