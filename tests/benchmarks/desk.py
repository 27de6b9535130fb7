"""How long the queue takes with many open escalations among very many closed ones.

    python -m tests.benchmarks.desk [--total 1000000] [--open 10000]

It fills a throwaway SQLite file, or the empty database that DATABASE_URL names.
"""

import argparse
import os
import statistics
import tempfile
import time

import django

_NUMBERS = "WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {total})"
_RUNS = 9


def multiply(model, total, **columns):
    """Copies the table's one row `total` times. `columns` are SQL, in which `n` is the copy's number."""
    from django.db import connection

    names = [field.column for field in model._meta.concrete_fields]
    values = [(columns | {"id": "n"}).get(name, f'one."{name}"') for name in names]
    table, quoted = model._meta.db_table, ", ".join(f'"{name}"' for name in names)
    select = f"SELECT {', '.join(values)} FROM numbers, (SELECT * FROM {table} WHERE id = 1) one"
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {table} ({quoted}) {_NUMBERS.format(total=total)} {select}")


def fill(total, open_count):
    """The open ones are spread over the whole table. Half are in five incidents, and the rest stand alone."""
    from django.db import connection

    from escalations.actions import reporting
    from escalations.management.base import migrate
    from escalations.models import Agent, Escalation, Membership, Queue, Task, User
    from escalations.reports import filing

    migrate()
    queue, user = Queue.objects.get(), User.objects.create_user("operator")
    Membership.objects.create(user=user, queue=queue, role="operator")
    report = filing.read_escalation(
        {"brief": "Sync the ledger", "error": "401 Unauthorized", "labels": {"env": "prod"}}
    )
    reporting.file_escalation(Agent.objects.create(queue=queue, name="ledger-bot"), report)
    step = total // open_count
    multiply(Task, total, name="'task-' || n")
    multiply(
        Escalation,
        total,
        public_id="'esc_' || n",
        task_id="n",
        state=f"CASE WHEN n % {step} = 0 THEN 'open' ELSE 'withdrawn' END",
        closed_at=f"CASE WHEN n % {step} > 0 THEN one.created_at END",
        severity=f"1 + n / {step} % 4",
        fingerprint=f"substr(one.fingerprint, 1, 12) || CASE WHEN n / {step} % 2 = 0 THEN n / {step} % 5 ELSE n END",
    )
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    return user


def measure(user):
    from django.test import Client

    from escalations.queries.desk import latest_event_id

    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    views = ("", "view=mine", "view=unclaimed", "view=decided", "severity=high", "label=env=prod", "q=ledger")
    for path in (*(f"/?{view}" for view in views), "/escalations/esc_1000/", f"/desk/live/?seen={latest_event_id()}"):
        wall, cpu = [], []
        for _ in range(_RUNS):
            started, used = time.perf_counter(), time.process_time()
            assert client.get(path).status_code in (200, 204)
            wall.append(time.perf_counter() - started)
            cpu.append(time.process_time() - used)
        print(f"{path:28} median {statistics.median(wall) * 1000:6.1f} ms, CPU {statistics.median(cpu) * 1000:6.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--total", type=int, default=1_000_000)
    parser.add_argument("--open", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(AGENCY_DATA_DIR=folder, DJANGO_SETTINGS_MODULE="agency_site.settings")
        django.setup()
        measure(fill(arguments.total, arguments.open))


if __name__ == "__main__":
    main()
