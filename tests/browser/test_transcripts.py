import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from escalations.demo import coding
from tests.support.browsers import visit
from tests.support.callers import case_path

MARKUP = '"><img src=x onerror="window.struck=1"><a hx-get="/healthz" hx-trigger="load">x</a><script>struck=1</script>'


def test_20000_messages_open_at_their_end_with_the_rest_a_click_away(page, shared_server):
    messages = [{"role": "user", "content": f"line {number}"} for number in range(1, 20_001)]
    case = shared_server.agent.escalate(transcript=messages)
    visit(page, shared_server, case_path(case))
    lines = page.locator("#transcript .said")
    expect(lines.last).to_have_text("line 20000")
    expect(lines).to_have_count(14)

    page.get_by_role("link", name="Earlier messages").click()
    expect(lines).to_have_text([f"line {number}" for number in range(19_947, 20_001)])
    assert page.url == case["url"]

    page.get_by_role("link", name="Go to the start").click()
    expect(page.locator(".said").first).to_have_text("line 1")


def calls(count, failing=()):
    for number in range(1, count + 1):
        yield {"role": "assistant", "tool_calls": [{"id": f"c{number}", "name": "fetch", "args": {"row": number}}]}
        yield {"role": "tool", "tool_call_id": f"c{number}", "content": "Error: locked" if number in failing else "ok"}


def expect_top(row, top):
    expect(row).to_be_in_viewport()
    assert row.bounding_box()["y"] == pytest.approx(top, abs=1)


@pytest.mark.parametrize(("width", "on_the_case"), [(1400, True), (375, False)])
def test_earlier_messages_and_back_keep_the_readers_place(make_page, shared_server, width, on_the_case):
    page = make_page(viewport={"width": width, "height": 800})
    visit(page, shared_server, case_path(shared_server.agent.escalate(transcript=list(calls(150)))))
    if not on_the_case:
        page.goto(shared_server.url + page.locator("#conversation").get_attribute("data-url"))
    first = 137 if on_the_case else 111
    reading = page.locator(f"#part-{first}")
    reading.locator("summary").click()
    reading.evaluate("row => row.scrollIntoView({block: 'center'})")
    top = reading.bounding_box()["y"]

    page.get_by_role("link", name="Earlier messages").click()
    expect(page.locator(f"#part-{first - 1}")).to_be_focused()
    expect_top(reading, top)

    earlier = page.locator(f"#part-{first - 25}")
    earlier.locator("summary").click()
    top = earlier.bounding_box()["y"]
    page.goto(f"{shared_server.url}/tasks/")
    page.go_back()
    expect(earlier.locator(".call-answer")).to_be_visible()
    expect_top(earlier, top)


def test_stepping_through_errors_stays_on_the_case_with_its_draft(page, shared_server):
    case = shared_server.agent.escalate(transcript=list(calls(150, failing=(3, 4, 90))))
    visit(page, shared_server, case_path(case))
    page.get_by_label("Comment").fill("Half written")
    page.get_by_role("link", name="3 errors").click()
    for number, position in ((1, 3), (2, 4), (3, 90), (1, 3)):
        expect(page.locator("#step")).to_have_text(f"Error {number} of 3")
        expect(page.locator(f"#part-{position}[aria-current] .call-answer")).to_be_in_viewport()
        page.keyboard.press("Enter")
    expect(page.get_by_label("Comment")).to_have_value("Half written")
    assert page.url == case["url"]


def test_markup_in_transcripts_and_attempts_stays_text(page, shared_server):
    call = {
        "role": "assistant",
        "content": f"`{MARKUP}` **{MARKUP}**",
        "tool_calls": [{"name": MARKUP, "args": MARKUP}],
    }
    case = shared_server.agent.escalate(
        transcript=[call, {"role": "tool", "content": MARKUP}, {MARKUP: MARKUP}, {"role": MARKUP, "content": MARKUP}],
        error={"message": MARKUP, "traceback": MARKUP, "type": MARKUP},
        result={"findings": {MARKUP: MARKUP}, "artifacts": [MARKUP]},
        operation={"name": MARKUP, "args": {MARKUP: MARKUP}},
    )
    visit(page, shared_server, case_path(case))
    for section in (page.locator("#transcript"), page.locator("#attempts")):
        expect(section).to_contain_text(MARKUP)
        expect(section.locator("img, script, [hx-trigger]")).to_have_count(0)
    assert page.evaluate("window.struck") is None


def test_unfolded_attempts_and_transcripts_are_accessible_and_fit_a_phone(make_page, shared_server):
    job = coding.rounding_loop(1)
    verdicts = [shared_server.agent.post("/attempts", job.report(job.brief, said)).json() for said in job.failures]
    page = make_page(viewport={"width": 375, "height": 800})
    visit(page, shared_server, case_path(verdicts[-1]["escalation"]))
    page.evaluate("document.querySelectorAll(':is(#attempts, #transcript) details').forEach(each => each.open = true)")
    for section in ("#attempts", "#transcript"):
        assert page.locator(section).evaluate("each => each.scrollWidth <= each.clientWidth + 8")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        found = Axe().run(page, context={"include": [["#attempts"], ["#transcript"]]}).response["violations"]
        assert [each for each in found if each["impact"] in ("serious", "critical")] == []
