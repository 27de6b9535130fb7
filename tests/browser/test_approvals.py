"""An approval in Chromium: what the approver can see, and what the agent then gets."""

import pytest
from playwright.sync_api import expect

from tests.support.browsers import visit
from tests.support.callers import case_path
from tests.support.desk import refresh, withdraw_all

COMMAND = 'DB_PASSWORD="x9hunter$(rm -r /srv/ledger)" ./migrate'


@pytest.fixture
def server(shared_server):
    withdraw_all(shared_server)
    return shared_server


def open_approval(page, server, args):
    brief = {"task": "Migrate the ledger", "call": {"name": "run", "args": args}}
    approval = server.agent.escalate(kind="approval", error=None, brief=brief)
    visit(page, server, case_path(approval))
    return approval


def open_form(page):
    page.click(".decision[data-action=resubmit] > summary")


def approve(page, server, approval):
    page.get_by_role("button", name="Approve").last.click()
    return server.agent.poll(approval, wait=20)["decision"]["brief"]["call"]["args"]


@pytest.mark.parametrize("width", [1440, 375])
def test_long_and_deep_arguments_open_in_place_and_a_note_by_the_button_says_so(make_page, server, width):
    page = make_page(viewport={"width": width, "height": 900})
    deep = {"a": {"b": {"c": {"d": {"e": {"f": {"force": "DEEPEST"}}}}}}}
    open_approval(page, server, {"sql": "SELECT 1; " * 1_000 + "DROP TABLE ledger", "options": deep})
    call = page.locator(".case-call")
    for index, text in enumerate(["DROP TABLE ledger", "DEEPEST"]):
        expect(call.get_by_text(text)).to_be_hidden()
        call.locator("summary").nth(index).click()
        expect(call.get_by_text(text)).to_be_visible()
    open_form(page)
    expect(page.get_by_text("2 parts of the call are folded")).to_be_in_viewport()
    expect(page.locator(".decision[open] .decision-send .primary")).to_be_in_viewport()


def test_invisible_characters_are_visible_and_reach_the_agent_unchanged(page, server):
    args = {"path": "\u202etxt.bd_evil", "script": "\nls\r\nls\rls\n\x00", "note": "👩\u200d💻 削除"}
    approval = open_approval(page, server, args)
    expect(page.locator(".case-call dd").first).to_have_text("⟦U+202E⟧txt.bd_evil")
    expect(page.locator(".case-call dd").last).to_have_text(args["note"])
    open_form(page)
    expect(page.get_by_label("path")).to_have_value("⟦U+202E⟧txt.bd_evil")
    assert approve(page, server, approval) == args


def test_a_masked_command_is_shown_and_the_edited_call_is_sent_and_recorded(page, server):
    approval = open_approval(page, server, {"command": COMMAND})
    shown = COMMAND.replace("x9hunter", "[REDACTED]")
    expect(page.locator(".case-call dd")).to_have_text(shown)
    open_form(page)
    expect(page.locator(".caveats")).to_contain_text("1 value is masked. It holds 1 shell command")
    page.get_by_label("command").fill(f"{shown} --dry-run")
    expect(page.locator(".diff ins")).to_contain_text(f"{shown} --dry-run")
    assert "hunter" not in page.content()
    assert approve(page, server, approval) == {"command": f"{COMMAND} --dry-run"}

    visit(page, server, case_path(approval))
    expect(page.locator(".case-call dd")).to_have_text(f"{shown} --dry-run")
    expect(page.locator("#as-decided h2")).to_have_text("Approved with edits by operator")


def test_removing_only_the_command_is_refused_because_the_mask_would_restore_it(page, server):
    approval = open_approval(page, server, {"command": COMMAND})
    open_form(page)
    page.get_by_label("command").fill('DB_PASSWORD="[REDACTED]" ./migrate')
    page.get_by_role("button", name="Approve").last.click()
    expect(page.locator(".decision-form .banner")).to_contain_text("is part of that masked value")
    assert server.agent.poll(approval)["state"] == "open"


def test_a_call_that_someone_else_edits_and_approves_is_not_presented_as_the_approved_one(page, server):
    approval = open_approval(page, server, {"amount": 2000})
    server.operator.decide(approval, patch={"call": {"args": {"amount": 20}}})
    refresh(page)
    expect(page.locator("#as-decided ins")).to_have_text("Now: 20")
    expect(page.locator(".case-ask h2:visible")).to_have_text("The call that the agent asked for")


@pytest.mark.parametrize("width", [1440, 375])
def test_the_approver_is_told_of_a_mask_that_could_hide_a_command_and_of_a_changed_secret(make_page, server, width):
    page = make_page(viewport={"width": width, "height": 900})
    approval = open_approval(page, server, {"command": 'echo "password="; rm -r /srv/ledger; echo "done"'})
    open_form(page)
    expect(page.get_by_text("A masked value of 26 characters could hide a whole command")).to_be_in_viewport()
    edited = 'echo "password="newpass99"done" --all'
    page.get_by_label("command").fill(edited)
    expect(page.get_by_text("A secret is changed too")).to_be_visible()
    assert approve(page, server, approval) == {"command": edited}
