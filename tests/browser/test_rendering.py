"""Pictures and diffs in Chromium."""

from playwright.sync_api import expect

from tests.rendering.samples import GIT_DIFF, ask, data_url, png
from tests.support.browsers import visit
from tests.support.callers import case_path


def test_a_picture_opens_larger_by_keyboard_and_the_desks_keys_wait(page, shared_server):
    case = shared_server.agent.escalate(brief={"task": "Pay", "page": data_url(png())})
    visit(page, shared_server, case_path(case))
    page.press("#brief .picture", "Enter")
    expect(page.locator("dialog[open] img")).to_be_visible()
    page.keyboard.press("a")
    page.keyboard.press("Escape")
    expect(page.locator(".picture-view, .decision[open]")).to_have_count(0)
    expect(page.locator("#brief .picture")).to_be_focused()


def test_no_part_of_a_call_is_off_to_the_side_on_a_phone(make_page, shared_server):
    page = make_page(viewport={"width": 375, "height": 700})
    args = {"patch": f"{GIT_DIFF}+{'x' * 300}{' ' * 200}end", "command": f"ls{' ' * 300}; reboot"}
    visit(page, shared_server, case_path(ask(shared_server.agent, args)))
    overflowing = "all => all.filter(each => each.clientWidth && each.scrollWidth > each.clientWidth + 1).length"
    expect(page.locator(".patch-file")).to_have_count(3)
    assert page.locator(".case-call, .case-call *").evaluate_all(overflowing) == 0
