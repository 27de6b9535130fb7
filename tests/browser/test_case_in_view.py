"""Forms and notices don't cover what the operator needs in order to decide."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.browsers import visit
from tests.support.callers import case_path
from tests.support.desk import withdraw_all
from tests.support.driving import (
    expect_case,
    press,
    send,
    set_undo_seconds,
)


@pytest.fixture
def server(shared_server):
    withdraw_all(shared_server)
    return shared_server


LAPTOP = {"width": 1440, "height": 900}
IS_UNCOVERED = """(element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const points = [left + 4, right - 4].flatMap((x) => [[x, top + 4], [x, bottom - 4]]);
    return points.every(([x, y]) => element.contains(document.elementFromPoint(x, y)));
}"""
BRIEF = {
    "task": "Reconcile the ledger",
    "goal_anchor": "Close the month",
    "constraints": ["Read only", "EU only", "No refunds"],
    "acceptance_criteria": ["Totals match", "Report filed"],
}


def test_the_amend_form_leaves_the_error_in_view(make_page, server):
    server.agent.escalate()
    for changes in ({}, {"account": "222", "page": 7}):
        case = server.agent.escalate(task_id="t", brief=BRIEF | changes, result={"completed": ["parse", "match"]})
    page = make_page(viewport=LAPTOP)
    visit(page, server, case_path(case))
    page.keyboard.type("e again")
    expect(page.locator(".decision-preview ins")).to_be_in_viewport()
    assert page.locator(".case-error").evaluate(IS_UNCOVERED)


@pytest.mark.parametrize("viewport", [LAPTOP, {"width": 375, "height": 700}], ids=["laptop", "phone"])
def test_a_questions_form_leaves_the_question_in_view(make_page, server, viewport):
    schema = {"properties": {f"field_{number}": {"type": "string"} for number in range(10)}}
    case = server.agent.escalate(kind="question", question="Which ledger is the right one?", result_schema=schema)
    page = make_page(viewport=viewport)
    visit(page, server, case_path(case))
    press(page, "r")
    assert page.locator(".case-lead").evaluate(IS_UNCOVERED)


@pytest.mark.parametrize("width", [1440, 1000, 375])
def test_the_notice_of_a_decision_covers_none_of_the_next_cases_buttons(make_page, server, cases, width):
    set_undo_seconds(server, 60)
    page = make_page(viewport={"width": width, "height": 900})
    visit(page, server, case_path(cases[0]))
    send(page, "e")
    expect_case(page, "Second")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert [each.evaluate(IS_UNCOVERED) for each in page.locator(".decision > summary, #claim").all()] == [True] * 4


def test_a_rows_lines_do_not_overlap_with_large_text(desk):
    # As a browser's minimum font size does: the text grows, and lengths in rem don't.
    desk.evaluate(
        "for (const name of ['md', 'sm']) document.documentElement.style.setProperty(`--text-${name}`, '26px')"
    )
    row = desk.locator(".case-row").first
    lines = [each.bounding_box() for each in row.locator(".case-row-text > *, .case-row-meta").all()]
    lines.append(desk.locator(".case-row").nth(1).bounding_box())
    assert all(line["height"] >= 26 for line in lines)
    assert all(upper["y"] + upper["height"] <= lower["y"] + 0.5 for upper, lower in pairwise(lines))
