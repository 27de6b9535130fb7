"""The desk in Chromium: keyboard shortcuts, and what a refresh must not disturb."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browsers import visit
from tests.support.callers import case_path
from tests.support.desk import escalate_alone, refresh, withdraw_all
from tests.support.driving import delay_request, expect_case, expect_rows, press
from tests.support.servers import eventually

HOSTILE = '<img src=x onerror="document.title=1"> <b hx-get="/logout/" hx-trigger="load">=1+1</b> <!channel>'


@pytest.fixture
def server(shared_server):
    withdraw_all(shared_server)
    return shared_server


def test_j_and_k_move_between_cases_and_update_the_url(desk, server, cases):
    press(desk, "j", "j", "j", "k")
    expect_case(desk, "Second")
    expect(desk.locator(".case-row[aria-current] b")).to_have_text("Second")
    expect(desk).to_have_url(server.url + case_path(cases[1]))
    desk.reload()
    press(desk, "j")
    expect(desk).to_have_title("(3) Third · Agency")
    desk.go_back()
    expect_case(desk, "Second")


def test_every_case_can_be_decided_without_the_mouse(desk, server, cases):
    for key, title in zip("rea", ("First", "Second", "Third"), strict=True):
        expect_case(desk, title)
        press(desk, key)
        expect(desk.locator(".decision[open] [data-main]")).to_be_focused()
        desk.keyboard.type(" just a check")
        press(desk, "Control+Enter")
    expect(desk.get_by_text("Nothing needs you")).to_be_visible()
    expect(desk).to_have_title("Cases · Agency")
    assert [server.agent.poll(case, wait=20)["decision"]["action"] for case in cases] == [
        "resolve",
        "resubmit",
        "abort",
    ]


def test_c_claims_and_releases(desk):
    press(desk, "j", "c")
    expect(desk.locator(".case-row:has(.claimed) b")).to_have_text(["Second"])
    expect(desk.locator("#case-status")).to_contain_text("Claimed by you")
    press(desk, "c")
    expect(desk.locator(".claimed")).to_have_count(0)


def test_a_case_shows_before_the_case_list_and_a_key_pressed_meanwhile_is_kept(page, server, cases):
    visit(page, server)
    held = []
    page.route("**/desk/live/", lambda route: held.append(route), times=1)
    page.goto(server.url + case_path(cases[1]))
    expect_case(page, "Second")
    expect_rows(page)
    press(page, "j")
    eventually(lambda: page.title() and held)[0].continue_()
    expect_case(page, "Third")
    expect_rows(page, "First", "Second", "Third")


def test_a_case_list_that_cannot_be_fetched_says_so_and_recovers(page, server, cases):
    visit(page, server)
    page.route("**/desk/live/*", lambda route: route.fulfill(status=200, body="A proxy's own page"))
    page.goto(server.url + case_path(cases[1]))
    expect(page.get_by_text("Connection lost.")).to_be_visible()
    page.unroute("**/desk/live/*")
    refresh(page)
    expect_rows(page, "First", "Second", "Third")


def test_what_is_typed_while_a_case_loads_goes_to_that_case_but_is_not_sent(desk, server, cases):
    let_it_load = delay_request(desk, server, cases[1])
    press(desk, "j")
    desk.keyboard.type("ajust checking!")
    press(desk, "Backspace", "Control+Enter", "j")
    let_it_load()
    expect_case(desk, "Second")
    expect(desk.locator(":focus")).to_have_value("just checking")
    desk.keyboard.type(" twice")
    press(desk, "Control+Enter")
    expect_case(desk, "Third")
    assert server.agent.poll(cases[1], wait=20)["decision"]["message"] == "just checking twice"
    assert server.agent.poll(cases[0])["state"] == "open"


def test_a_form_left_open_is_not_sent_while_the_next_case_loads(desk, server, cases):
    let_it_load = delay_request(desk, server, cases[1])
    press(desk, "e")
    desk.locator("#case").focus()
    press(desk, "j", "Control+Enter")
    let_it_load()
    expect_case(desk, "Second")
    assert [server.agent.poll(case)["state"] for case in cases] == ["open"] * 3


def test_keys_and_filters_work_on_a_cases_own_url(page, server, cases):
    urgent = [escalate_alone(server.agent, task, severity="high") for task in ("Fourth", "Fifth")]
    visit(page, server, f"{case_path(urgent[1])}?severity=high")
    expect_rows(page, "Fourth", "Fifth")
    press(page, "k")
    expect(page).to_have_url(f"{server.url}{case_path(urgent[0])}?severity=high")
    page.reload()
    for key, action in zip("rea", ("resolve", "resubmit", "abort"), strict=True):
        press(page, key)
        expect(page.locator(f".decision[data-action={action}] [data-main]")).to_be_focused()
        press(page, "Escape")
    press(page, "x", "c", "?")
    expect(page.get_by_role("dialog")).to_be_visible()
    expect(page.locator(".case-row:has(:checked) b")).to_have_text(["Fourth"])
    expect(page.locator("#case-status")).to_contain_text("Claimed by you")
    press(page, "Escape", "/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    press(page, "Escape", "x", "f")
    page.locator("#filters [name=severity]").select_option("normal")
    expect_rows(page, "First", "Second", "Third")
    expect(page).to_have_url(f"{server.url}{case_path(urgent[0])}?severity=normal")


def test_shortcuts_open_help_search_comment_and_snooze(desk):
    press(desk, "?")
    expect(desk.get_by_role("dialog")).to_contain_text("Amend and resubmit")
    press(desk, "Escape", "m")
    desk.keyboard.type("jk are just letters here")
    press(desk, "Control+Enter")
    expect(desk.locator(".history-comment p")).to_have_text("jk are just letters here")
    press(desk, "Escape", "s", "ArrowDown", "Enter")
    expect(desk.locator("#case-status")).to_contain_text("Snoozed, wakes in 59m")
    expect_rows(desk, "Second", "Third")
    press(desk, "/")
    desk.keyboard.type("third")
    press(desk, "Enter")
    expect_rows(desk, "Third")
    expect_case(desk, "Third")
    expect(desk).to_have_url(re.compile(r"\?q=third$"))


def test_ticked_rows_are_decided_together(desk):
    press(desk, "x", "j", "j", "x")
    expect(desk.locator("#ticked-count")).to_have_text("2 ticked")
    press(desk, "b")
    expect(desk.get_by_role("heading", level=1)).to_contain_text("2")


def test_the_case_list_updates_by_itself_and_says_when_it_cannot(desk, server):
    escalate_alone(server.agent, "Urgent", severity="critical")
    expect_rows(desk, "Urgent", "First", "Second", "Third")
    expect(desk).to_have_title("(4) Cases · Agency")
    expect_case(desk, "First")
    desk.context.set_offline(True)
    expect(desk.get_by_text("Connection lost")).to_be_visible()
    desk.context.set_offline(False)
    expect(desk.get_by_text("Connection lost")).to_be_hidden()


@pytest.mark.parametrize("busy_with", ["a tick", "a selection", "typing"])
def test_a_refresh_does_not_reorder_a_list_that_is_in_use(desk, server, cases, busy_with):
    third = desk.locator(".case-row", has_text="Third")
    if busy_with == "a tick":
        press(desk, "x")
    elif busy_with == "a selection":
        third.locator("b").select_text()
    else:
        press(desk, "a")
        desk.keyboard.type("Half a thou")
    state = (
        "[getSelection().toString(), document.activeElement.value, document.querySelectorAll('#rows :checked').length]"
    )
    before = third.bounding_box(), desk.evaluate(state)

    escalate_alone(server.agent, "Urgent", severity="critical")
    escalate_alone(server.agent, "Later")
    server.operator.decide(cases[1])
    refresh(desk)
    expect_rows(desk, "First", "Second", "Third", "Urgent", "Later")
    expect(desk.locator(".case-row.gone b")).to_have_text("Second")
    assert (third.bounding_box(), desk.evaluate(state)) == before

    desk.get_by_role("button", name="sort the list").click()
    expect_rows(desk, "Urgent", "First", "Third", "Later")


def test_a_ticked_incident_covers_only_the_cases_it_had_when_ticked(page, server):
    for _ in range(2):
        server.agent.escalate()
    visit(page, server)
    tick = page.get_by_role("checkbox", name="Tick this incident of 2")
    tick.check()
    seen = tick.input_value()
    server.agent.escalate()
    refresh(page)
    expect(page).to_have_title("(3) Cases · Agency")
    assert (tick.input_value(), tick.is_checked()) == (seen, True)


def test_deciding_one_member_of_an_incident_moves_to_the_next(page, server):
    for task in ("One", "Two"):
        server.agent.escalate(brief=task)
    visit(page, server)
    expect_case(page, "One")
    press(page, "e", "Control+Enter")
    expect_case(page, "Two")
    expect_rows(page, "Two")


def test_a_colleagues_decision_shows_and_leaves_the_draft_alone(desk, server, cases):
    press(desk, "a")
    desk.keyboard.type("My reason")
    server.caller("colleague").decide(cases[0])
    refresh(desk)
    expect(desk.locator("#case-status")).to_contain_text("colleague")
    expect(desk.locator(":focus")).to_have_value("My reason")


def test_an_agents_markup_stays_text(page, server):
    case = server.agent.escalate(
        summary=HOSTILE, brief=HOSTILE, error=HOSTILE, labels={HOSTILE: HOSTILE}, task_id=HOSTILE
    )
    visit(page, server)
    page.locator(".case-row a").click()
    expect(page).to_have_url(server.url + case_path(case))
    expect_case(page, HOSTILE)
    expect_rows(page, HOSTILE)
    assert page.locator("#desk img, #desk [hx-get='/logout/']").count() == 0


def test_a_phone_shows_either_the_case_list_or_the_case(make_page, server, cases):
    page = make_page(viewport={"width": 375, "height": 700})
    visit(page, server)
    page.get_by_role("link", name="Second").click()
    expect(page.locator("[data-key=a]")).to_be_in_viewport()
    expect(page.locator("#case-list")).to_be_hidden()
    page.get_by_role("link", name="Back to the case list").click()
    expect(page.locator("#case-list")).to_be_visible()


def test_without_javascript_a_case_is_opened_claimed_and_commented_on(make_page, server, cases):
    page = make_page(java_script_enabled=False)
    visit(page, server)
    page.get_by_role("link", name="Second").click()
    page.get_by_role("button", name="Claim").click()
    page.get_by_label("Comment").fill("On it")
    page.get_by_role("button", name="Comment").click()
    expect(page.locator("#case-status")).to_contain_text("Claimed by you")
    expect(page.locator(".history-comment")).to_contain_text("On it")
