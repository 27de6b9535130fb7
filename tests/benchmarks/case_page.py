"""Size and time of huge case pages: `python -m tests.benchmarks.case_page`."""

import json
import os
import statistics
import sys
import time

import django
import httpx
import psutil

MAX_BYTES, MAX_SECONDS = 500_000, 0.5


def tool_calls(count, output):
    for number in range(count):
        call = {"id": f"c{number}", "function": {"name": "read", "arguments": json.dumps({"row": number})}}
        yield {"role": "assistant", "tool_calls": [call]}
        yield {"role": "tool", "tool_call_id": call["id"], "content": output}


def gathered():
    """Ten 500 KB pictures and a 5 MB log over six attempts, in each place where an agent can put them."""
    from tests.rendering.samples import encoded, png

    passes = [f"tests/orders/test_totals.py::test_total[{number}] PASSED" for number in range(95_000)]
    log = "\n".join([*passes[:60_000], "E   AssertionError: assert 59.97 == 59.98", *passes[60_000:]])
    pairs = [[encoded(png(500_000, seed)) for seed in (first, first + 5)] for first in range(5)]
    pictures = [each for pair in pairs for each in pair]
    blocks = [{"type": "image", "source": {"type": "base64", "data": each}} for each in pictures]
    messages = [{"role": "user", "content": [block]} for block in blocks]
    attached_log = {"attachments": [{"name": "pytest.log", "text": log}]}
    return {
        "pictures and log, attached": [
            *({"attachments": [{"name": "page.png", "base64": each} for each in pair]} for pair in pairs),
            attached_log,
        ],
        "pictures and log, results": [
            *({"result": {"screenshots": pair}} for pair in pairs),
            {"result": {"stdout": log}},
        ],
        "pictures in a transcript": [attached_log, *({"transcript": messages[: 2 * count]} for count in range(1, 6))],
        "pictures in a brief": [{"brief": {"task": "Compare the pages", "pages": pictures}}],
    }


def cases():
    """The reports that create each case."""
    line = '    if row["total"] < 0 and retry:  # <check>\n'
    attempts = [{"error": f"no such table: orders_{number}", "result": {"row": number}} for number in range(349)]
    return {
        "2 MB in 20,000 messages": [{"transcript": list(tool_calls(10_000, "40 rows, all valid"))}],
        "2 MB in 1,000 messages": [{"transcript": list(tool_calls(500, line * 80))}],
        "2 MB in one message": [{"transcript": list(tool_calls(1, line * 42_000))}],
        "700 attempts": [{"attempts": attempts}] * 2,
        "40 attempts of 1 MB": [{"attempts": [{"result": {"log": f"{n}{line * 23_000}"}}]} for n in range(40)],
        "a 5 MB error": [{"error": {"message": "ValueError: bad row", "traceback": line * 105_000}}],
        **gathered(),
    }


def measure(browser, url, server):
    """Return the size, the median wall time and the server's median CPU time, which varies less under load."""
    seconds, cpu = [], []
    for _ in range(5):
        started, used = time.perf_counter(), sum(server.cpu_times()[:2])
        page = browser.get(url).raise_for_status()
        seconds.append(time.perf_counter() - started)
        cpu.append(sum(server.cpu_times()[:2]) - used)
    return len(page.content), statistics.median(seconds), statistics.median(cpu)


def main():
    from tests.benchmarks.harness import installation
    from tests.support.callers import PASSWORD

    missed = False
    with installation("sqlite") as server, httpx.Client(base_url=server.url, trust_env=False, timeout=60) as browser:
        server.start()
        token = browser.get("/login/").cookies["csrftoken"]
        browser.post("/login/", data={"username": "operator", "password": PASSWORD, "csrfmiddlewaretoken": token})
        print(f"{'Case':28}{'Sent':>10}{'HTML':>10}{'Median':>10}{'CPU':>10}")
        for name, reports in cases().items():
            url = [server.agent.escalate(task_id=name, **report) for report in reports][-1]["url"]
            size, seconds, cpu = measure(browser, url, psutil.Process(server.process.pid))
            sent = len(json.dumps(reports))
            print(f"{name:28}{sent / 1000:7.0f} KB{size / 1000:7.0f} KB{seconds * 1000:7.0f} ms{cpu * 1000:7.0f} ms")
            missed |= size > MAX_BYTES or seconds > MAX_SECONDS
    if missed:
        sys.exit(f"A page was over {MAX_BYTES // 1000} KB or {MAX_SECONDS} s.")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    main()
