"""How long search and insights take over a year of escalations, and what the duties cost for each report.

    python -m tests.benchmarks.history [--total 1000000]

It fills a throwaway SQLite file, or the empty database that DATABASE_URL names.
"""

import argparse
import os
import statistics
import tempfile
import time

import django

from tests.benchmarks.desk import multiply
from tests.benchmarks.harness import failure_report

_RUNS, _REPORTS = 5, 400
SEARCHES = {
    "a word in every case": "q=ledger",
    "a word in one case of 100": "q=host7",
    "a word in one case": "q=task-4711",
    "a word in none": "q=pelican",
    "a word of an old outage (a tenth of all)": "q=econnreset",
    "a rare phrase of common words": 'q="ledger+revoked"',
    "the beginning of a word": "q=host7*",
    "a common word, half a year back": "q=ledger&until={half_a_year}",
    "a common word, and a decider": "q=ledger&decided_by=operator",
    "no search": "",
}


def fill(total):
    """A year of decided cases, with a thousand causes and decision times of up to a day."""
    from django.db import connection

    from escalations.actions import deciding, reporting, search_index, tallying
    from escalations.management.base import migrate
    from escalations.models import Actor, Agent, Attempt, Escalation, Membership, Queue, Task, User
    from escalations.reports import filing
    from escalations.reports.choices import Choice

    def ago(seconds):
        if connection.vendor == "sqlite":
            return f"datetime('now', (-({seconds})) || ' seconds')"
        return f"now() - ({seconds}) * interval '1 second'"

    migrate()
    queue, user = Queue.objects.get(), User.objects.create_user("operator")
    Membership.objects.create(user=user, queue=queue, role="operator")
    agent = Agent.objects.create(queue=queue, name="ledger-bot")
    report = {"brief": "Sync the ledger", "error": "401 Unauthorized: the API key was revoked", "cost_usd": 0.02}
    first = reporting.file_escalation(agent, filing.read_escalation(report)).escalation
    deciding.decide(deciding.propose(first, Choice("abort", message="Rotate it")), Actor.operator(user), "page")
    search_index.index_all()
    age = f"({total} - n) * {365 * 86400 / total} + 86400"
    multiply(Task, total, name="'task-' || n")
    multiply(Attempt, total, task_id="n", created_at=ago(age))
    times = {
        "created_at": ago(age),
        "first_claimed_at": ago(f"{age} - n % 997"),
        "closed_at": ago(f"{age} - n % 997 * 80"),
    }
    multiply(Escalation, total, public_id="'esc_' || n", task_id="n", fingerprint="'cause' || (n % 1000)", **times)
    outage = f"CASE WHEN id BETWEEN {total // 10} AND {total // 5} THEN 'econnreset ' ELSE '' END"
    decided = (
        "action, note, message, decided_by_type, decided_by_id, decided_by_name, via, last_attempt_seen, decided_at"
    )
    with connection.cursor() as cursor:
        for table, columns, values in [
            ("decision", decided, decided),
            (
                "searchdocument",
                "words, notes",
                f"words || '÷ task ' || id || ' ÷ host' || (id % 100) || ' ' || {outage}, notes",
            ),
        ]:
            cursor.execute(
                f"INSERT INTO escalations_{table} (escalation_id, {columns}) SELECT id, {values} "
                f"FROM escalations_{table} "
                "CROSS JOIN (SELECT id FROM escalations_escalation WHERE id > 1) copies WHERE escalation_id = 1"
            )
        if connection.vendor == "postgresql":
            for table in ("task", "attempt", "escalation"):
                cursor.execute(f"SELECT setval('escalations_{table}_id_seq', {total})")
            cursor.execute("VACUUM ANALYZE")
    tallying.keep_up()
    return user, agent


def measure_pages(user):
    from datetime import UTC, datetime, timedelta

    from django.test import Client

    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    half_a_year = (datetime.now(UTC) - timedelta(days=182)).date()
    pages = {name: "/history/?" + query.format(half_a_year=half_a_year) for name, query in SEARCHES.items()}
    pages |= {f"insights of {days} days": f"/insights/?days={days}" for days in (30, 365)}
    for name, path in pages.items():
        wall, processor = zip(*(_timed(client.get, path) for _ in range(_RUNS)), strict=True)
        page = client.get(path)
        assert page.status_code == 200
        assert ("Nothing matches" in page.text) == (name in ("a word in none", "a rare phrase of common words")), name
        print(f"{name:45} {statistics.median(wall):7.0f} ms  ({statistics.median(processor):.0f} ms of CPU here)")


def measure_duties(agent):
    from escalations.actions import reporting, sealing, search_index
    from escalations.reports import filing

    for number in range(_REPORTS):
        reporting.file_escalation(agent, filing.read_escalation(failure_report(number)))
    for name, duty in {"indexing": search_index.index_all, "sealing": sealing.seal}.items():
        wall, processor = (each / _REPORTS for each in _timed(duty))
        print(f"{name + ', for each report of 2 KB':45} {wall:7.2f} ms  ({processor:.2f} ms of CPU here)")


def _timed(call, *arguments):
    wall, processor = time.perf_counter(), time.process_time()
    call(*arguments)
    return (time.perf_counter() - wall) * 1000, (time.process_time() - processor) * 1000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--total", type=int, default=1_000_000)
    total = parser.parse_args().total
    with tempfile.TemporaryDirectory(prefix="agency-bench-") as folder:
        os.environ |= {"AGENCY_DATA_DIR": folder, "DJANGO_SETTINGS_MODULE": "agency_site.settings"}
        django.setup()
        user, agent = fill(total)
        measure_pages(user)
        measure_duties(agent)
