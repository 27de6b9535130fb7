"""Many real agents failing at once, a real server, and an operator in Chromium."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browsers import log_in
from tests.support.servers import ROOT, eventually

COUNT = 300
# Each fails until its brief mentions the spare key.
AGENTS = """
import asyncio, sys
from agency_client import AsyncAgency

async def work(brief):
    if "Use the spare key" not in brief["constraints"]:
        return {"status": "failed", "error": "401 Unauthorized: the API key was revoked"}
    return {"status": "done"}

async def main(url, token, first, count):
    agency = AsyncAgency(url, token)
    numbers = range(int(first), int(first) + int(count))
    briefs = ({"task": f"Sync ledger {n}", "brief_id": f"ledger-{n}", "constraints": ["Read only"]} for n in numbers)
    print(len(await asyncio.gather(*(agency.run(brief, work) for brief in briefs))))

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.fixture
def run_agents(server):
    processes = []

    def run(first, count):
        command = [sys.executable, "-c", AGENTS, server.url, server.agent.token, str(first), str(count)]
        processes.append(subprocess.Popen(command, cwd=ROOT / "client", stdout=subprocess.PIPE, text=True))
        return processes[-1]

    yield run
    for process in processes:
        with process:
            process.kill()


def fill_when_loaded(page, label, text):
    """A preview misses what is typed before the page's scripts have run."""
    field = page.get_by_label(label)
    field.wait_for()
    page.wait_for_load_state()
    field.fill(text)


def test_one_decision_unblocks_300_agents_and_a_rule_handles_the_next_failures(server, page, run_agents):
    agents = run_agents(0, COUNT)
    eventually(
        lambda: [each["open_count"] for each in server.operator.get("/incidents").json()["items"]] == [COUNT], 120
    )

    log_in(page, server)
    expect(page.locator(".case-row")).to_have_count(1)
    page.click(".case-row-link")
    page.get_by_role("link", name=f"Decide all {COUNT}").click()
    fill_when_loaded(page, "Add constraints", "Use the spare key")
    expect(page.locator("#preview ins").first).to_contain_text("Use the spare key")
    page.get_by_role("button", name="Try on 3 first").click()

    assert agents.communicate(timeout=120)[0].strip() == str(COUNT)
    expect(page.locator("#status")).to_contain_text(f"Done. {COUNT} decided")
    expect(page.locator("#worked")).to_have_text(str(COUNT))

    page.get_by_role("link", name="Do this whenever it happens again").click()
    expect(page.locator("#matched")).to_have_text(str(COUNT))
    fill_when_loaded(page, "Agent", "billing-bot")
    expect(page.locator("#matched")).to_have_text("0")
    page.get_by_label("Agent").fill("")
    page.get_by_role("button", name="Save the rule").click()
    expect(page.locator("#state")).to_have_text("In force")
    assert run_agents(COUNT, 20).communicate(timeout=120)[0].strip() == "20"
    assert server.operator.listed(state="open") == []
