"""Undoing a decision, and what its author and their colleagues are told meanwhile."""

import pytest
from playwright.sync_api import expect

from tests.support.browsers import visit
from tests.support.callers import case_path
from tests.support.desk import escalate_alone, refresh
from tests.support.driving import (
    decision_of,
    delay_request,
    expect_case,
    expect_rows,
    press,
    send,
    set_undo_seconds,
)


@pytest.fixture
def server(server):
    set_undo_seconds(server, 60)
    return server


def test_u_brings_back_the_case_and_its_draft_which_is_sent_only_once_reopened(desk, server, cases):
    send(desk, "a", "Wrong account")
    expect_case(desk, "Second")
    expect(desk.locator(".toast")).to_contain_text("Aborted")
    expect_rows(desk, "Second", "Third")
    press(desk, "u")
    expect_case(desk, "First")
    expect(desk.get_by_label("Tell the agent why")).to_have_value("Wrong account")
    expect(desk.get_by_label("Tell the agent why")).to_be_visible()
    expect(desk.locator(".toast")).to_have_count(0)
    expect(desk.locator(".case-row[aria-current] b")).to_have_text("First")
    set_undo_seconds(server, 1)
    press(desk, "Control+Enter")
    send(desk, "a", ", sorry")
    assert decision_of(server, cases[0])["message"] == "Wrong account, sorry"


def test_u_pressed_during_a_send_undoes_that_decision_and_not_the_one_before(desk, server, cases):
    send(desk, "e")
    expect_case(desk, "Second")
    let_it_through = delay_request(desk, server, cases[1], "decide/")
    send(desk, "a", "Oops")
    press(desk, "u")
    let_it_through()
    expect(desk.get_by_label("Tell the agent why")).to_have_value("Oops")
    expect(desk.locator("#history")).to_contain_text("undid the decision")
    expect_case(desk, "Second")
    expect(desk.locator(".toast")).to_contain_text("Resubmitted")


@pytest.mark.parametrize("javascript", [True, False])
def test_a_decision_is_undone_from_another_page(make_page, server, cases, javascript):
    page = make_page(java_script_enabled=javascript)
    visit(page, server, case_path(cases[0]))
    page.locator("summary", has_text="Abort").click()
    page.get_by_label("Tell the agent why").fill("Wrong account")
    with page.expect_response("**/decide/"):
        page.get_by_role("button", name="Abort", exact=True).click()
    page.get_by_role("link", name="History", exact=True).click()
    page.wait_for_url("**/history/")
    page.get_by_role("button", name="Undo").click()
    expect_case(page, "First")
    expect(page.get_by_label("Tell the agent why")).to_have_value("Wrong account")


def test_a_held_decision_survives_a_closed_tab_and_kill_9(desk, server, cases):
    set_undo_seconds(server, 5)
    send(desk, "r", "Paid by hand")
    expect_case(desk, "Second")
    desk.close()
    server.stop()
    server.start()
    assert decision_of(server, cases[0])["result"] == "Paid by hand"


def test_a_colleague_sees_the_hold_and_is_not_taken_to_that_case(desk, make_page, server, cases):
    other = make_page()
    visit(other, server, case_path(cases[1]), "colleague")
    send(other, "e")
    expect_case(other, "Third")
    refresh(desk)
    expect(desk.locator(".case-row", has_text="Second")).to_contain_text("Being decided")
    send(desk, "e")
    expect_case(desk, "Third")
    press(desk, "k")
    expect(desk.locator("#case-status")).to_contain_text("being decided by colleague")


def test_the_operator_is_told_when_a_report_cancels_the_hold(desk, server, cases):
    send(desk, "a", "Give up")
    expect_case(desk, "Second")
    escalate_alone(server.agent, "First", task_id=cases[0]["task_id"], question="May I use the mirror?")
    expect(desk.get_by_role("alert")).to_contain_text("was cancelled and not sent")
    desk.get_by_role("link", name="Open the case").click()
    expect(desk.locator("#follow-up")).to_contain_text("May I use the mirror?")
    expect(desk.get_by_label("Tell the agent why")).to_have_value("Give up")
    desk.get_by_role("button", name="Dismiss").click()
    expect(desk.locator(".toast")).to_have_count(0)


def test_u_does_not_wait_for_the_next_case_to_load(desk, server, cases):
    delay_request(desk, server, cases[1])
    send(desk, "a", "Oops")
    expect(desk.get_by_role("button", name="Undo")).to_be_visible()
    press(desk, "u")
    desk.locator(".case-list-head h1").click()
    expect(desk.locator("#history")).to_contain_text("undid the decision")


def test_u_says_that_it_is_too_late_instead_of_undoing_an_earlier_decision(desk, server, cases):
    send(desk, "a", "Right")
    expect_case(desk, "Second")
    set_undo_seconds(server, 0)
    send(desk, "a", "Wrong")
    expect_case(desk, "Third")
    press(desk, "u")
    expect(desk.locator(".toast.error")).to_contain_text("Too late to undo: the decision on “Second” is final")
    expect(desk.locator(".toast.held")).to_contain_text("First")


def test_undo_brings_back_the_undone_text_and_the_cases_other_drafts(desk, server, cases):
    desk.keyboard.type("e slowly")
    press(desk, "Escape")
    desk.keyboard.type("aAn older reason")
    other_tab = desk.context.new_page()
    other_tab.goto(server.url + case_path(cases[0]))
    send(other_tab, "a", "The reason sent")
    expect_case(other_tab, "Second")
    desk.reload()
    desk.get_by_role("button", name="Undo").click()
    expect(desk.get_by_label("Tell the agent why")).to_have_value("The reason sent")
    send(desk, "a")
    expect_case(desk, "Second")
    press(desk, "u")
    expect(desk.get_by_label("Task", exact=True)).to_have_value("First slowly")
