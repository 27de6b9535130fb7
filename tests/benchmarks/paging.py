"""Paging latency, and the number of messages in a storm. It starts its own server and receiver on loopback.

python -m tests.benchmarks.paging [--failures 5000]
"""

import argparse
import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")

import django

django.setup()

from tests.oncall.mock_servers import MockWebhook  # noqa: E402
from tests.support.servers import Server, eventually, seed  # noqa: E402


def seconds_to_page(server, webhook, **report):
    started = time.monotonic()
    escalation = server.agent.escalate(kind="question", question="May I go on?", **report)
    eventually(lambda: escalation["id"] in str(webhook.inbox), 90)
    return time.monotonic() - started


def storm(server, webhook, failures, error_of):
    """Sends one critical question half-way through."""
    started = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        reports = [pool.submit(server.agent.escalate, error=error_of(number)) for number in range(failures)]
        reports[failures // 2].result()
        critical = seconds_to_page(server, webhook, severity="critical")
    took = time.monotonic() - started
    time.sleep(63)  # For the last digest.
    messages = len(webhook.take_all()) - 1
    return f"{failures} in {took:.0f} s made {messages} messages; a critical one arrived in {critical:.2f} s"


def unrelated(number):
    return f"No module named {''.join(chr(ord('g') + int(digit)) for digit in str(number))}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--failures", type=int, default=5000)
    failures = parser.parse_args().failures
    with tempfile.TemporaryDirectory() as folder, MockWebhook() as webhook:
        server = seed(Server(Path(folder) / "data", "", env={"AGENCY_OUTBOUND_ALLOW": "127.0.0.1"}))
        webhook.secret = server.run("channel", "add", "webhook", webhook.url).stdout.strip()
        try:
            server.start()
            waits = [seconds_to_page(server, webhook) for _ in range(4)]
            webhook.take_all()
            print(f"first message: median {statistics.median(waits):.2f} s, slowest {max(waits):.2f} s")
            print("one cause:", storm(server, webhook, failures, lambda _: "401 Unauthorized"))
            print("unrelated:", storm(server, webhook, failures, unrelated))
        finally:
            server.close()


if __name__ == "__main__":
    main()
