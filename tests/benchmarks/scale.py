"""Page times over a large history, through a real server, and whether open tabs slow the agents down.

python -m tests.benchmarks.scale [ESCALATIONS] [postgresql|sqlite] [desk]

With `desk`, it measures only the case list and the cases.
"""

import asyncio
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx

from tests.benchmarks.harness import DATABASES, WORKERS, failure_report, installation, percentile
from tests.benchmarks.reports import rate
from tests.support.calls import PASSWORD
from tests.support.servers import ROOT

TAB_SECONDS, WARM_UP = 4, 3
OPEN = 10_000
CLOSED_CASE = 5001
HALF_A_YEAR_AGO = (datetime.now(UTC) - timedelta(days=182)).date()
DESK = {
    "the case list": "/",
    "the case list, unclaimed": "/?view=unclaimed",
    "the case list, decided": "/?view=decided",
    "the case list, by label": "/?label=env=prod",
    "a case, opened from the list": "/escalations/esc_{in_incident}/#pane",
    "an open case at its own URL": "/escalations/esc_{in_incident}/",
    "an open case outside any incident": "/escalations/esc_{alone}/",
    "a closed case at its own URL": f"/escalations/esc_{CLOSED_CASE}/",
    "the rows that a case page fetches": "/desk/live/",
}
HISTORY = {
    "search: a word in every case": "/history/?q=ledger",
    "search: a word in 1 of 100": "/history/?q=host7",
    "search: a word in one case": "/history/?q=task-4711",
    "search: a word in none": "/history/?q=pelican",
    "search: a word of an old outage": "/history/?q=econnreset",
    "search: a rare phrase of common words": '/history/?q="ledger+revoked"',
    "search: half a year back": f"/history/?q=ledger&until={HALF_A_YEAR_AGO}",
    "search of the case list: a word in every case": "/?q=ledger",
    "search of the case list: a word in one case": "/?q=task-5100",
    "insights, 30 days": "/insights/?days=30",
    "insights, a year": "/insights/?days=365",
    "insights: a year's costly attempts": "/insights/cost/?days=365",
    "history: rejected approvals": "/history/?decision=rejected",
}


@contextmanager
def logged_in(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60, verify=False) as tab:
        tab.get("/login/")
        tab.post(
            "/login/",
            data={"username": "operator", "password": PASSWORD, "csrfmiddlewaretoken": tab.cookies["csrftoken"]},
        )
        yield tab


def desk_pages(total):
    """See `filling.fill` for which cases are open, claimed and in an incident."""
    step = total // OPEN
    return {name: path.format(in_incident=50 * step, alone=51 * step) for name, path in DESK.items()}


def time_pages(tab, pages, runs):
    for name, path in pages.items():
        pane = {"HX-Request": "true", "HX-Target": "case"} if path.endswith("#pane") else {}
        responses = [tab.get(path, headers=pane).raise_for_status() for _ in range(WARM_UP + runs)]
        seconds = [response.elapsed.total_seconds() for response in responses[WARM_UP:]]
        median, worst = (percentile(seconds, share) * 1000 for share in (0.5, 0.949))
        print(f"  {name:46} median {median:4.0f} ms, 95th percentile {worst:4.0f} ms", flush=True)


def time_reports_beside_tabs(server, tab):
    """Each tab polls as often as the page does, and finds a change every time."""
    done = threading.Event()

    def poll(number):
        done.wait(number * TAB_SECONDS / 10)
        while not done.is_set():
            tab.get("/desk/live/?seen=0").raise_for_status()
            done.wait(TAB_SECONDS)

    target = (server.port, f"Bearer {server.agent.token}", "/api/v1/escalations", failure_report)
    asyncio.run(rate(*target, seconds=2))
    alone = asyncio.run(rate(*target))
    tabs = [threading.Thread(target=poll, args=(number,)) for number in range(10)]
    for thread in tabs:
        thread.start()
    time.sleep(2 * TAB_SECONDS)
    try:
        beside = asyncio.run(rate(*target))
    finally:
        done.set()
        for thread in tabs:
            thread.join()
    print(f"  reports a second: {alone:.0f} alone, {beside:.0f} beside ten open tabs", flush=True)


def measure(server, database, total, only_desk):
    server.env["AGENCY_EMAIL_URL"] = ""  # So that the people on call are never sent anything.
    server.start("--workers", WORKERS[database])
    time.sleep(3)
    with logged_in(server) as tab:
        time_pages(tab, desk_pages(total), runs=60)
        if not only_desk:
            time_pages(tab, HISTORY, runs=5)
            time_reports_beside_tabs(server, tab)


def fill(server, total):
    code = f"from tests.benchmarks.filling import fill; fill({total})"
    subprocess.run(
        [sys.executable, ROOT / "manage.py", "shell", "--no-imports", "-c", code], env=server.env, check=True
    )


def main(arguments):
    totals = [int(each) for each in arguments if each.isdecimal()]
    if unknown := [each for each in arguments if not each.isdecimal() and each not in (*DATABASES, "desk")]:
        sys.exit(f"{unknown[0]} isn't a number of escalations, a database or `desk`.")
    if any(total < 2 * OPEN for total in totals):
        sys.exit(f"It takes at least {2 * OPEN} escalations, because {OPEN} are open.")
    for database in [each for each in DATABASES if each in arguments] or DATABASES:
        for total in totals or (100_000, 1_000_000):
            with installation(database) as server:
                fill(server, total)
                print(f"{database}, {total:,} escalations", flush=True)
                measure(server, database, total, only_desk="desk" in arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
