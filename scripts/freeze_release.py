"""Writes tests/releases/VERSION: the OpenAPI document, the client, and a small database with rows in every table.

Run it once for each release, with the development requirements: `python scripts/freeze_release.py`.
From then on tests/releases/test_releases.py holds every later version to them.
"""

import gzip
import json
import os
import sqlite3
import sys
import tomllib
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import django

ROOT = Path(__file__).resolve().parents[1]
# These secrets protect only the frozen database.
SECRET_KEY, TOKEN = "the key of a frozen release", "the-token-of-a-frozen-release"
# Django's groups and permissions, which Agency doesn't use, and logs that are turned off.
UNUSED = ("auth_group", "escalations_user_", "axes_accesslog", "axes_accessfailurelog", "axes_accessattemptexp")


def main():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    folder = ROOT / "tests/releases" / version
    start_django()
    facts, document = fill()
    facts["rows"] = count_rows()
    folder.mkdir(exist_ok=True)
    (folder / "agency.sqlite3.gz").write_bytes(gzip.compress(database_bytes(), mtime=0))
    for name, content in (("facts.json", facts), ("openapi.json", document)):
        (folder / name).write_text(json.dumps(content, indent=1) + "\n")
    freeze_client(ROOT / "client", folder)
    print(f"Wrote {folder}")


def freeze_client(source, folder):
    """Python can import from the archive."""
    with ZipFile(folder / "client.zip", "w") as archive:
        for file in sorted(source.glob("agency_client/**/*.py")):
            archive.writestr(ZipInfo(file.relative_to(source).as_posix()), file.read_bytes(), ZIP_DEFLATED)


def start_django():
    sys.path.insert(0, str(ROOT))
    os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", DATABASE_URL="")  # They use a temporary folder.
    from django.conf import global_settings, settings

    settings.SECRET_KEY, settings.PASSWORD_HASHERS = SECRET_KEY, global_settings.PASSWORD_HASHERS
    django.setup()


def fill():
    from django.test import Client

    from escalations import clock
    from escalations.advisor.actions import record_problem, take_lease
    from escalations.audit.actions import seal_events
    from escalations.audit.queries import chain
    from escalations.duties import DUTIES
    from escalations.insights import rollups
    from escalations.management.base import migrate
    from escalations.models import Escalation, Token
    from tests.support.everything import make_everything

    migrate()
    made = make_everything("https://advisor.invalid/v1")
    parked = add_long_running_work(made)
    add_desk_work(made, parked)
    made.agent.record.tokens.update(digest=Token.hash_secret(TOKEN))
    Client().post("/login/", {"username": "operator", "password": "wrong"})
    take_lease(made.advisor)
    record_problem(made.advisor, Escalation.objects.get(public_id=made.open["id"]), "Off.", retryable=False)
    with patch.object(rollups, "BLOCK", 2), clock.set_to(clock.now() + timedelta(minutes=1)):
        rollups.update_rollups()  # Real blocks would take thousands of rows.
    DUTIES["deadlines"].run()
    seal_events()
    made.other_agent.escalate()  # Leaves work for the duties: unsealed, unindexed and not yet paged.
    facts = {"secret_key": SECRET_KEY, "token": TOKEN, "head": str(chain.head()), "open": made.open}
    facts |= {"voted": made.voted, "parked": parked}
    return facts, Client().get("/api/v1/openapi.json").json()


def add_long_running_work(made):
    """Return an open escalation with a follow-up, a callback, a state to resume from and a transcript in chunks."""
    from tests.support.everything import LONG_TRANSCRIPT, MARK

    agent = made.agent
    lease = {"holder": "worker-1", "lease_seconds": 30}
    parked = agent.escalate(task_id="parked", callback_url="https://agent.invalid/wake", resume_state={"step": 3})
    agent.escalate(task_id="parked", brief=f"Sync the new {MARK} ledger", transcript=LONG_TRANSCRIPT)
    agent.post(f"/escalations/{made.decided['id']}/take", lease)
    agent.post("/turns", {"task_id": "team", "brief": "Write", "number": 1, "agent": "writer", "payload": [MARK]})
    agent.post("/turns/lease", {"task_id": "team", **lease})
    agent.post("/continuations/hold", {"task_id": "queued", "holder": "worker-1", "topic": "sync", "payload": [MARK]})
    return parked


def add_desk_work(made, case):
    """Leave a draft, a form's receipt, a reminder and a past shift."""
    from escalations import clock
    from escalations.models import Actor
    from escalations.oncall.actions.schedules import save_schedule
    from escalations.reminders.duties import send_reminders
    from tests.support.callers import case_path
    from tests.support.decision_forms import send

    send(made.operator, case, "abort", message="Stop")
    made.operator.pages.post(f"{case_path(case)}decide/undo/")
    comment = {"text": "Not yet", "_once": "1", "csrfmiddlewaretoken": "the page's"}
    made.operator.pages.post(f"{case_path(case)}comment/", comment)
    unfetched = made.other_agent.escalate(task_id="unfetched")
    made.other_agent.poll(unfetched)
    made.operator.decide(unfetched)
    with clock.set_to(clock.now() + timedelta(hours=1)):
        send_reminders()
        save_schedule(made.schedule, [made.colleague.record], Actor.command())


def count_rows():
    from django.apps import apps

    rows = {model._meta.db_table: model.objects.count() for model in apps.get_models(include_auto_created=True)}
    if empty := [table for table, count in rows.items() if not count and not table.startswith(UNUSED)]:
        sys.exit(f"Give these tables a row, in tests/support/everything.py or here: {', '.join(empty)}")
    return {table: count for table, count in rows.items() if count}


def database_bytes():
    from django.conf import settings

    copy = settings.DATA_DIR / "frozen.sqlite3"
    with closing(sqlite3.connect(settings.DATABASES["default"]["NAME"])) as database:
        database.execute("VACUUM INTO ?", [str(copy)])
    return copy.read_bytes()


if __name__ == "__main__":
    main()
