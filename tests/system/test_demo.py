import json
import os
import re
import socket
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.support.servers import ROOT, Remote, Server, eventually

pytestmark = pytest.mark.e2e

UNUSABLE = "postgres://nobody@127.0.0.1:1/nothing"
OUTAGES = """
import json
from django.db.models import Count
from escalations.models.outages import Outage

outages = Outage.objects.order_by("pk").annotate(tasks=Count("members__escalation__task", distinct=True))
print(json.dumps(list(outages.values_list("dependency_name", "state", "is_paged", "tasks"))))
"""


class Demo:
    def __init__(self, home):
        self.home = home
        environment = {**os.environ, "AGENCY_DATA_DIR": str(home / "mine"), "DATABASE_URL": UNUSABLE}
        self.process = subprocess.Popen(
            [sys.executable, ROOT / "manage.py", "demo", "--port", "0"],
            env=environment | {"TMPDIR": str(home)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def wait_until_it_serves(self):
        output = ""
        while "its data in" not in output:
            line = self.process.stdout.readline()
            assert line, output
            output += line
        self.login = dict(re.findall(r"^ +(\w+) +(\S+)$", output, re.MULTILINE))
        self.started_at = datetime.now(UTC)
        self.url = self.login["Open"].rstrip("/")
        self.folder = Path(output.split("its data in ")[1].strip())

    def run(self, *arguments):
        return Server(self.folder, "", forks=True).run(*arguments).stdout.strip()


@pytest.fixture
def demo(tmp_path):
    demo = Demo(tmp_path)
    with demo.process:
        try:
            demo.wait_until_it_serves()
            yield demo
        finally:
            with suppress(ProcessLookupError):
                demo.process.kill()


def check_outages(demo, api):
    """One healed in the history. The other holds waiting agents, and one of them has failed a probe since the start."""
    eventually(lambda: datetime.fromisoformat(api.listed(reason="outage")[0]["created_at"]) > demo.started_at, 60)
    assert json.loads(demo.run("shell", "--no-imports", "-c", OUTAGES)) == [
        ["models.example.com", "recovered", False, 16],
        ["api.carrier.example.com", "probing", False, 12],
    ]
    assert api.listed(state="open", reason="retries_exhausted", agent="support-agent") == []


def test_the_demo_accepts_its_login_acts_on_decisions_and_deletes_its_data(demo):
    with httpx.Client(base_url=demo.url, trust_env=False, follow_redirects=True, timeout=60) as browser:
        browser.get("/login/")
        login = {"username": demo.login["Username"], "password": demo.login["Password"]}
        case_list = browser.post("/login/", data=login | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
        assert case_list.url.path == "/"

        api = Remote(demo.url, demo.run("token", "create", "--user", login["username"]))
        with api.http:
            check_outages(demo, api)
            (case,) = api.listed(state="open", task_id="SHOP-2401")
            page = LexborHTMLParser(browser.get(case["url"]).text)
            assert page.css_first(".attempt-count").text() == "×3"
            assert page.css("#transcript .call")
            (settlement,) = api.listed(state="open", task_id="settlement-2402")
            page = LexborHTMLParser(browser.get(settlement["url"]).text)
            assert page.css("#suggestion [data-prefill]")
            assert "demo" in page.css_first("#paged li").text()
            (push,) = api.listed(state="open", task_id="SHOP-2410")
            page = LexborHTMLParser(browser.get(push["url"]).text)
            assert "pytest.mark.skip" in page.css(".case-call ins")[-1].text()
            assert "AssertionError" in page.css(".log-line.failed")[1].text()
            (order,) = api.listed(state="open", task_id="PO-2411")
            picture = LexborHTMLParser(browser.get(order["url"]).text).css_first("#attachments img")
            assert browser.get(picture.attrs["src"]).headers["Content-Type"] == "image/png"
            assert "release notes" in browser.get("/?view=snoozed").text

            api.decide(case, patch={"constraints": []})
            eventually(lambda: api.read(case)["outcome"] == "worked")
            storm = max(api.get("/incidents").json()["items"], key=lambda incident: incident["open_count"])
            assert storm["open_count"] == 300
            (member,) = api.listed(incident=storm["id"], limit=1)
            api.decide(member)
            eventually(lambda: api.read(member)["outcome"] == "worked", 60)
            (parked,) = api.listed(state="open", task_id="invoices-2408")
            assert parked["parked_at"]
            assert not parked["last_waited_at"]
            api.decide(parked, patch={"context": {"template": "templates/invoice-2026.html"}})
            (turn,) = api.listed(state="open", task_id="newsletter-2409/turn-3")
            api.decide(turn, "resolve", result="Approved without that claim")
            eventually(lambda: "4 completed" in browser.get("/runs/newsletter-2409/").text)
            eventually(lambda: api.read(parked)["outcome"] == "worked")
            (transfer,) = api.listed(state="open", task_id="transfer-2412")
            assert [vote["name"] for vote in api.decide(transfer)["approved_by"]] == ["team-lead", "demo"]
            deciders = {item["decision"]["decided_by"]["type"] for item in api.listed(state="decided", limit=200)}
            assert deciders == {"operator", "supervisor", "rule", "deadline", "outage"}
    demo.run("audit", "verify")

    demo.process.terminate()
    assert not re.search('Traceback|"info"', demo.process.communicate(timeout=60)[0])
    assert demo.process.returncode == 0
    assert list(demo.home.iterdir()) == []


def test_a_taken_port_is_refused_before_the_history_is_written():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, ROOT / "manage.py", "demo", "--port", str(taken.getsockname()[1])]
        refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "Choose another with --port" in refused.stderr
