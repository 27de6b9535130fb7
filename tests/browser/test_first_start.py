import json
import os
import re
import subprocess

from playwright.sync_api import expect

from tests.support.callers import PASSWORD
from tests.support.servers import require_program


def test_the_printed_link_leads_to_an_admin_and_a_token_whose_curl_files_a_failure(installations, page):
    require_program("curl", "curl")
    server = installations.make().start()

    page.goto(re.search(r"http\S+/setup/\S+", server.log).group())
    page.get_by_label("User name").fill("owner")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create my account").click()
    page.wait_for_url(f"{server.url}/")

    page.get_by_role("link", name="Make an agent token").click()
    page.get_by_label("Agent's name").fill("billing-bot")
    page.get_by_role("button", name="Create token").click()
    curl = page.locator("#curl").inner_text()
    answer = subprocess.check_output(["sh", "-c", curl], env={**os.environ, "no_proxy": "*"}, timeout=60)

    page.goto(json.loads(answer)["url"])
    expect(page.get_by_role("main")).to_contain_text("Send the March invoices")
