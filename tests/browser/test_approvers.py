"""Two approvers in Chromium, each with their own page."""

from playwright.sync_api import expect

from tests.support.approvers import SECRET, file_approval, voters
from tests.support.browsers import visit
from tests.support.callers import case_path

APPROVE = ".decision[data-action=resubmit]"


def open_form(page):
    page.click(f"{APPROVE} > summary")
    expect(page.locator(f"{APPROVE}.armed:not(.appearing)")).to_be_visible()


def send(page):
    page.click(f"{APPROVE} .decision-send .primary")


def test_the_second_approver_is_shown_the_first_ones_edit_before_their_vote_counts(make_page, server):
    approval = file_approval(server.agent, approvers=["operator", "admin"], approvals_required=2)
    first = make_page()
    second = make_page()
    visit(first, server, case_path(approval))
    visit(second, server, case_path(approval), name="admin")
    open_form(second)
    second.fill(f"{APPROVE} [name=message]", "Go on")

    open_form(first)
    send(first)
    expect(first.get_by_text("is counted: 1 of 2")).to_be_visible()
    first.keyboard.press("u")
    expect(first.locator("#standing")).to_contain_text("0 of 2 approvals")
    open_form(first)
    first.fill(f"{APPROVE} [name=arg-0]", "450")
    send(first)

    expect(second.locator("#decision-notice")).to_contain_text("What is being approved has changed")
    send(second)
    expect(second.locator("[data-rebased]")).to_contain_text("Your vote was not counted")
    expect(second.locator(".case-ask")).to_contain_text("as edited")
    expect(second.locator(f"{APPROVE} [name=arg-0]")).to_have_value("450")
    assert voters(server.agent, approval) == ["operator"]
    expect(second.locator(".appearing")).to_have_count(0)
    send(second)
    decision = server.agent.poll(approval, wait=20)["decision"]
    assert (decision["brief"]["call"]["args"], decision["message"]) == ({"amount": 450, "password": SECRET}, None)
