"""Space and time that a growing transcript takes: `python -m tests.benchmarks.transcript_storage [DATABASE]`."""

import sqlite3
import sys
from contextlib import closing

from tests.benchmarks.harness import DATABASES, installation
from tests.support.growing import SHAPES

ATTEMPTS = 50
SIZE = 1_000_000
MAX_GROWTH = 3_000_000

# In the server's own code, because a report's time is mostly parsing and redaction, which hold no lock.
TIME_PICTURES = """
import base64, random, statistics, time
from django.db import transaction
from escalations.models import Task, Transcript

def timed(act):
    started = time.perf_counter()
    act()
    return time.perf_counter() - started

times = {"first write": [], "next write": [], "read": []}
for task in Task.objects.all()[:5]:
    messages = [{"image": base64.b64encode(random.randbytes(520_000)).decode()} for _ in range(10)]
    write = transaction.atomic(lambda: Transcript.objects.create(task=task, content=messages))
    times["first write"].append(timed(write))
    messages.append({"role": "user", "content": "Try again."})
    times["next write"].append(timed(write))
    times["read"].append(timed(lambda: Transcript.objects.latest("pk").content))
print(", ".join(f"{name} {statistics.median(each) * 1000:.0f} ms" for name, each in times.items()))
"""


def database_size(server):
    """Every table and index, with its free space, but not the write-ahead log."""
    if server.postgres:
        return server.postgres.query("SELECT pg_database_size(current_database())")[0][0]
    with closing(sqlite3.connect(server.folder / "agency.sqlite3")) as database:
        return database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


def measure_growth(server, name, shape):
    before = database_size(server)
    for step in range(1, ATTEMPTS + 1):
        transcript = shape(step, SIZE // ATTEMPTS)
        report = {"task_id": name, "brief": "Sync", "error": "401 Unauthorized", "transcript": transcript}
        server.agent.post("/attempts", report, key=f"{name} {step}").raise_for_status()
    assert server.agent.get("/tasks/transcript", task_id=name).json() == {"transcript": transcript}
    return database_size(server) - before


def main(databases):
    worst = 0
    for database in databases:
        with installation(database) as server:
            server.start()
            print(f"{database}: growth of the database over {ATTEMPTS} attempts")
            for name, shape in SHAPES.items():
                growth = measure_growth(server, name, shape)
                print(f"  {name:32}{growth / 1e6:6.2f} MB", flush=True)
                worst = max(worst, growth)
            print(f"  7 MB with ten pictures: {server.python(TIME_PICTURES).strip()}")
    if worst >= MAX_GROWTH:
        sys.exit(f"A transcript took {MAX_GROWTH / 1e6:.0f} MB or more.")


if __name__ == "__main__":
    main(sys.argv[1:] or DATABASES)
