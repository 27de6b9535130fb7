"""The batch confirmation survives Back and reloads, and a stray click doesn't send it."""

import pytest
from playwright.sync_api import expect

from tests.support.browsers import log_in, visit
from tests.support.desk import withdraw_all
from tests.support.driving import decision_of, expect_case, press, send, set_undo_seconds
from tests.support.incidents import storm


@pytest.fixture
def server(shared_server):
    withdraw_all(shared_server)
    return shared_server


def confirm(page, *titles):
    for title in titles:
        page.locator(".case-row", has_text=title).get_by_role("checkbox").check()
    page.get_by_role("button", name="Decide together").click()
    page.wait_for_url("**/batches/new/**")


def message(page):
    return page.get_by_label("Message to the agents")


def check_a_case_and_return(page):
    page.locator("#members a").first.click()
    expect_case(page, "First")
    page.go_back()


def test_back_and_reload_keep_the_cases_and_what_was_typed(desk, server, cases):
    confirm(desk, "First", "Second")
    desk.get_by_role("radio", name="Resolve").check()
    desk.get_by_label("Result for each task").fill("1.10")
    desk.get_by_label("Send as").select_option("json")
    message(desk).fill("Checked")
    for leave in (check_a_case_and_return, lambda page: page.reload()):
        leave(desk)
        expect(desk.locator("#members a")).to_have_text(["First", "Second"])
        expect(message(desk)).to_have_value("Checked")
        expect(desk.locator("#result")).to_have_text("1.10")

    desk.get_by_role("button", name="Resolve all 2").click()
    desk.wait_for_url("**/batches/bat_*/")
    assert [decision_of(server, case)["result"] for case in cases[:2]] == [1.1, 1.1]
    desk.go_back()
    expect(message(desk)).to_have_value("")


def test_back_to_a_refused_form_keeps_it_and_unfolds_what_was_changed(desk):
    confirm(desk, "First", "Second")
    desk.get_by_text("More changes to each brief").click()
    desk.get_by_label("Set the retry budget").fill("many")
    desk.get_by_role("button", name="Resubmit all 2").click()
    expect(desk.locator("#id_retry_budget_error")).to_be_visible()
    check_a_case_and_return(desk)
    expect(desk.get_by_label("Set the retry budget")).to_be_visible()
    expect(desk.get_by_label("Set the retry budget")).to_have_value("many")


def test_a_draft_does_not_reach_another_selection(desk):
    confirm(desk, "First", "Second")
    desk.get_by_role("radio", name="Abort").check()
    message(desk).fill("For the first two")
    desk.go_back()
    confirm(desk, "Third")
    expect(message(desk)).to_have_value("")
    expect(desk.get_by_role("radio", name="Resubmit")).to_be_checked()


def test_a_draft_does_not_reach_the_next_user_of_the_tab(page, server, cases):
    log_in(page, server)
    confirm(page, "First", "Second")
    message(page).fill("Private")
    steps = page.evaluate("history.length")
    page.context.clear_cookies()
    log_in(page, server, "colleague")
    page.evaluate("(steps) => history.go(steps - history.length)", steps)
    page.wait_for_url("**/batches/new/**")
    expect(message(page)).to_have_value("")


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_a_click_as_the_page_appears_or_the_second_of_a_double_click_sends_nothing(make_page, server, cases, motion):
    page = make_page(reduced_motion=motion)
    visit(page, server)
    devtools = page.context.new_cdp_session(page)
    devtools.send("Animation.enable")
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})  # The page stays as it first appears.
    confirm(page, "First", "Second")
    button = page.get_by_role("button", name="Resubmit all 2")
    button.click(force=True)
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 1})
    assert server.agent.poll(cases[0], wait=1)["state"] == "open"

    button.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert server.agent.poll(cases[0], wait=1)["state"] == "open"

    button.dblclick()
    assert decision_of(server, cases[0])["action"] == "resubmit"


def test_a_ticked_incident_leaves_out_the_case_that_was_just_decided(page, server):
    set_undo_seconds(server, 60)
    storm(server.agent, 3)
    visit(page, server)
    expect(page.locator("#decide-once")).to_contain_text("all 3")
    send(page, "a", "No")
    expect(page.locator(".case-row")).to_have_attribute("data-count", "2")
    press(page, "x")
    expect(page.locator("#ticked-count")).to_have_text("2 ticked")
    press(page, "b")
    page.wait_for_url("**/batches/new/**")
    assert page.locator("h1").inner_text() == "Decide 2 together"
