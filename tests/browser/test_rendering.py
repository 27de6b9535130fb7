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


def test_a_log_is_stepped_through_by_keyboard_and_back_returns_to_its_link(make_page, shared_server):
    page = make_page(viewport={"width": 375, "height": 600})
    log = "".join("INFO " + "word " * 100 + ("\nERROR no\n" if line % 10 == 9 else "\n") for line in range(30))
    case = shared_server.agent.escalate(result={"status": "failed", "stdout": log}, error=None)
    visit(page, shared_server, case_path(case))
    page.click(".log-head a")
    expect(page.locator(".log-line[aria-current]")).to_be_in_viewport()
    page.press("[rel=next]", "Enter")
    expect(page.locator("#failures")).to_contain_text("Failure 2")
    expect(page.locator("[rel=next]")).to_be_focused()
    page.go_back()
    page.go_back()
    expect(page.locator(".log-head a")).to_be_focused()
    expect(page.locator(".log-head a")).to_be_in_viewport()


def test_a_tabs_draft_from_before_placeholders_is_still_a_patch(page, shared_server):
    brief = {"task": "Pay", "shot": data_url(png(100_000)), "card": "old"}
    case = shared_server.agent.escalate(brief=brief)
    entries = {"action": "resubmit", "seen": "1", "follow_up": "", "rest": '{"card": "new"}'}
    draft = {"open": "resubmit", "forms": {"resubmit": {"isEdited": True, "entries": list(entries.items())}}}
    visit(page, shared_server, case_path(case))
    page.evaluate(
        "([key, draft]) => sessionStorage.setItem(key, JSON.stringify(draft))", [f"agency:draft:{case['id']}", draft]
    )
    page.reload()
    expect(page.locator(".decision-preview .diff-path")).to_have_text(["card"])
