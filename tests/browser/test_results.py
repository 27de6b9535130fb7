"""Entering a result in Chromium: text or JSON, and the form for a schema."""

import pytest
from playwright.sync_api import expect

from tests.support.browsers import visit
from tests.support.callers import case_path
from tests.support.desk import escalate_alone, withdraw_all
from tests.support.servers import eventually

SCHEMA = {
    "type": "object",
    "properties": {
        "due": {"type": "string", "format": "date"},
        "rows": {"type": "integer", "minimum": 1, "default": 10},
        "approver": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    },
    "required": ["due", "approver"],
}


@pytest.fixture
def server(shared_server):
    withdraw_all(shared_server)
    return shared_server


def open_form(page, server, action="resolve", **report):
    escalation = escalate_alone(server.agent, "Sync the ledger", **report)
    visit(page, server, case_path(escalation))
    page.click(f".decision[data-action={action}] > summary")
    return escalation


def reload_and_reopen(page):
    page.reload()
    expect(page.locator("[name=result]")).not_to_have_value("")
    if not page.locator("[name=result]").is_visible():
        page.click(".decision[data-action=resolve] > summary")


def send(page):
    page.click(".decision[open] .decision-send .primary")


def shown(page, name="result"):
    return page.locator(f"[name={name}-as] option:checked")


def received(server, escalation):
    return eventually(lambda: server.agent.poll(escalation, wait=5)["decision"])


@pytest.mark.parametrize(
    ("typed", "label", "result"),
    [
        ("[see ticket 12] done", "Text (auto)", "[see ticket 12] done"),
        ("1.10", "Text (auto)", "1.10"),
        ("[12] done", "Text (auto)", "[12] done"),
        ('{"id": 3544790567247868102}', "JSON (auto)", {"id": 3544790567247868102}),
    ],
)
def test_the_form_shows_whether_it_will_send_text_or_json(page, server, typed, label, result):
    escalation = open_form(page, server)
    page.keyboard.type(typed)
    expect(shown(page)).to_have_text(label)
    send(page)
    assert received(server, escalation)["result"] == result


def test_broken_json_gets_a_warning_until_it_is_mended(page, server):
    open_form(page, server)
    warning = page.locator(".decision[open]").get_by_text("This isn’t valid JSON")
    page.keyboard.type('{"rows": 3')
    expect(warning).to_be_visible()
    page.keyboard.type("}")
    expect(warning).to_be_hidden()


def test_a_number_is_sent_as_typed_after_switching_to_json_by_keyboard(page, server):
    escalation = open_form(page, server)
    page.keyboard.type("1.10")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    expect(shown(page)).to_have_text("JSON")
    send(page)
    received(server, escalation)
    assert '"result":1.10,' in server.agent.get(f"/escalations/{escalation['id']}/decision").text


def test_a_choice_of_text_survives_a_reload(page, server):
    escalation = open_form(page, server)
    page.keyboard.type("[1")
    page.select_option("[name=result-as]", "text")
    reload_and_reopen(page)
    page.fill("[name=result]", "[1]")
    send(page)
    assert received(server, escalation)["result"] == "[1]"


def test_a_restored_draft_without_a_choice_still_follows_what_is_typed(page, server):
    open_form(page, server)
    page.keyboard.type("[1]")
    reload_and_reopen(page)
    expect(shown(page)).to_have_text("JSON (auto)")
    page.fill("[name=result]", "[1] done")
    expect(shown(page)).to_have_text("Text (auto)")


@pytest.mark.parametrize("order", [("result", "result-as"), ("result-as", "result")])
def test_a_choice_survives_a_script_that_restores_the_controls_in_any_order(page, server, order):
    open_form(page, server)
    for name in order:
        control = page.locator(f"[name={name}]")
        control.evaluate("(control, value) => control.value = value", {"result": "[1]", "result-as": "text"}[name])
        control.dispatch_event("change")
    page.fill("[name=result]", "[1, 2]")
    expect(shown(page)).to_have_text("Text")


def test_a_choice_of_json_survives_a_refusal(page, server):
    escalation = open_form(page, server)
    page.keyboard.type("[1e400]")
    page.select_option("[name=result-as]", "json")
    send(page)
    expect(page.locator("#resolve-result_error")).to_contain_text("1e400 is too large")
    page.fill("[name=result]", "12")
    send(page)
    assert received(server, escalation)["result"] == 12


def test_a_handoff_payload_has_the_switch(page, server):
    escalation = open_form(page, server, "resubmit")
    page.get_by_text("Hand off to another agent").click()
    page.select_option("[name=handoff]", index=1)
    page.fill("[name=payload]", "[1]")
    expect(shown(page, "payload")).to_have_text("JSON (auto)")
    page.select_option("[name=payload-as]", "text")
    send(page)
    assert received(server, escalation)["handoff"]["payload"] == "[1]"


def test_a_batch_has_the_switch(page, server):
    escalations = [escalate_alone(server.agent, task) for task in ("First", "Second")]
    visit(page, server)
    for escalation in escalations:
        page.check(f"[name=escalation][value={escalation['id']}]")
    page.get_by_role("button", name="together").click()
    page.get_by_label("Resolve", exact=True).check()
    page.fill("[name=result]", "[1.10]")
    expect(shown(page)).to_have_text("JSON (auto)")
    page.fill("[name=result]", "1.10")
    page.locator("#send").get_by_role("button", name="Resolve").click()
    assert [received(server, escalation)["result"] for escalation in escalations] == ["1.10", "1.10"]


def test_a_schema_form_shows_defaults_checks_formats_and_answers_null(page, server):
    escalation = open_form(page, server, kind="question", result_schema=SCHEMA)
    due = page.get_by_label("Due", exact=True)
    approver = page.get_by_label("Approver", exact=True)
    if_empty = page.get_by_label("If Approver is empty")
    expect(page.get_by_label("Rows (optional)")).to_have_value("10")
    expect(due).to_have_accessible_description("A date, such as 2026-03-31.")

    due.fill("next tuesday")
    send(page)
    expect(page.locator(".field", has=due).get_by_role("alert")).to_have_text("Must be a date, such as 2026-03-31.")
    expect(page.locator(".field", has=approver).get_by_role("alert")).to_have_text("This is required.")

    due.fill("2026-03-31")
    approver.fill("Kim")
    expect(if_empty).to_be_hidden()
    approver.clear()
    if_empty.select_option(label="If empty: send null")
    send(page)
    assert received(server, escalation)["result"] == {"due": "2026-03-31", "rows": 10, "approver": None}
