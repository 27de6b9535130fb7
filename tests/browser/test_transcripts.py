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
