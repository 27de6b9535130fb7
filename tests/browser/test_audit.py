"""An auditor's workflow: find an approval, see it as decided, export it, and verify the log."""

import csv

from playwright.sync_api import expect

from tests.support.browsers import log_in
from tests.support.servers import eventually


def test_an_auditor_finds_who_approved_a_refund_and_verifies_the_log(page, server):
    brief = {"task": "Settle the complaint", "call": {"name": "refund_order", "args": {"amount": 375}}}
    server.operator.decide(server.agent.escalate(kind="approval", brief=brief))
    server.agent.escalate()
    log_in(page, server)

    page.goto(f"{server.url}/history/")
    page.fill("[name=q]", "Refunds")
    page.select_option("[name=kind]", "approval")
    page.press("[name=q]", "Enter")
    page.wait_for_url(f"{server.url}/history/?q=Refunds&kind=approval")
    expect(page.locator("#results mark").first).to_have_text("refund")

    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [row["decided_by"] for row in csv.DictReader(file)] == ["operator"]

    page.get_by_role("link", name="Approved").click()
    expect(page.locator("#as-decided h2")).to_have_text("Approved by operator")
    expect(page.locator("#brief")).to_contain_text("375")

    eventually(lambda: "not sealed yet" not in server.run("audit", "verify").stdout)
    page.goto(f"{server.url}/events/verify/")
    expect(page.locator("#check")).to_contain_text("The log is intact.")
    assert "passes through" in server.run("audit", "verify", "--head", page.inner_text("#head")).stdout
