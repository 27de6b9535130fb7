"""An agent in a process of its own, a real server, and an operator in Chromium."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browsers import log_in
from tests.support.callers import case_path
from tests.support.documents import DELICATE_BRIEF, report_with

AGENT = """
import json, sys
from urllib.request import ProxyHandler, Request, build_opener

url, token = sys.argv[1:]
def call(path, body=None):
    request = Request(f"{url}/api/v1{path}", body, {"Authorization": f"Bearer {token}"})
    return build_opener(ProxyHandler({})).open(request).read()

escalation = json.loads(call("/escalations", sys.stdin.buffer.readline()))
print(escalation["id"], flush=True)
while json.loads(answer := call(f"/escalations/{escalation['id']}/decision?wait=60"))["state"] == "open":
    pass
sys.stdout.buffer.write(answer)
"""
HISTORY = json.dumps([{"error": "Read timed out"}, {"error": "502 Bad Gateway"}])


@pytest.fixture
def waiting_agent(shared_server):
    command = [sys.executable, "-c", AGENT, shared_server.url, shared_server.agent.token]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(report_with(DELICATE_BRIEF, attempts=HISTORY, error='"403 Forbidden"') + b"\n")
        process.stdin.flush()
        process.id = process.stdout.readline().decode().strip()
        yield process
        process.kill()


def open_from_case_list(page, server, escalation_id):
    log_in(page, server)
    page.locator(f"a[href*='{escalation_id}']").first.click()
    expect(page.locator(f"#decision-bar[data-escalation={escalation_id}]")).to_be_visible()


def received(process):
    return process.communicate(timeout=40)[0].decode()


@pytest.mark.parametrize("javascript", [True, False])
def test_the_agent_receives_exactly_the_amended_brief(make_page, shared_server, waiting_agent, javascript):
    page = make_page(java_script_enabled=javascript)
    open_from_case_list(page, shared_server, waiting_agent.id)
    for error in ("Read timed out", "502 Bad Gateway", "403 Forbidden"):
        expect(page.locator("main")).to_contain_text(error)
    page.locator(".decision > summary", has_text="Amend and resubmit").click()
    page.get_by_label("Task", exact=True).fill("Pay only the overdue invoices")
    page.get_by_role("button", name="Resubmit", exact=True).click()
    assert DELICATE_BRIEF.replace("Pay the invoices", "Pay only the overdue invoices") in received(waiting_agent)


def test_the_agent_receives_the_result_of_a_resolve(page, shared_server, waiting_agent):
    open_from_case_list(page, shared_server, waiting_agent.id)
    page.keyboard.press("r")
    page.keyboard.type('{"paid": 3544790567247868102}')
    page.keyboard.press("Control+Enter")
    assert json.loads(received(waiting_agent))["decision"]["result"] == {"paid": 3544790567247868102}


def test_the_agent_receives_the_reason_for_an_abort(page, shared_server, waiting_agent):
    open_from_case_list(page, shared_server, waiting_agent.id)
    page.keyboard.press("a")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("An abort needs a message")).to_be_visible()
    page.keyboard.type("The account is closed")
    page.keyboard.press("Control+Enter")
    decision = json.loads(received(waiting_agent))["decision"]
    assert (decision["action"], decision["message"]) == ("abort", "The account is closed")


def test_a_draft_shows_its_diff_and_survives_a_reload_and_a_lost_race(page, shared_server):
    escalation = shared_server.agent.escalate()
    log_in(page, shared_server)
    page.goto(shared_server.url + case_path(escalation))
    page.keyboard.press("e")
    page.keyboard.type(" slowly")
    expect(page.locator(".decision-preview ins mark")).to_have_text("slowly")

    page.reload()
    expect(page.get_by_label("Task", exact=True)).to_have_value("Sync the ledger slowly")
    shared_server.caller("colleague").decide(escalation, "abort", message="Stop")
    page.get_by_role("button", name="Resubmit", exact=True).click()
    expect(page.locator("#decision-bar [role=alert]")).to_contain_text("by colleague: abort")
    expect(page.get_by_label("Task", exact=True)).to_have_value("Sync the ledger slowly")

    page.reload()
    expect(page.locator(".unsent pre")).to_contain_text("Sync the ledger slowly")


def test_the_api_docs_work_offline_under_the_content_security_policy(page, shared_server):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{shared_server.url}/api/v1/docs")
    page.get_by_text("Report Attempt").click()
    expect(page.get_by_text("Idempotency-Key")).to_be_visible()
    assert [url for url in requested if not url.startswith((shared_server.url, "data:"))] == []
