"""A 1.0.0 database whose operator has already left opens with their turn as a gap from that moment."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

RELEASE = Path(__file__).parent / "1.0.0"
# User 2, "operator", left on 9 January during an override, and user 4, "colleague", was an auditor for a day.
HISTORY = """
UPDATE escalations_schedule SET first_day = '2020-01-01';
INSERT INTO escalations_turn (schedule_id, user_id) VALUES (1, 4);
UPDATE escalations_override SET start = '2020-01-08 12:00:00', "end" = '2099-01-01 00:00:00';
DELETE FROM escalations_membership WHERE user_id = 2;
INSERT INTO escalations_event (type, at, queue_id, actor_type, actor_name, signature, data) VALUES
    ('member.removed', '2020-01-09 10:00:00', 1, 'command', '', '', '{"user_id": 2, "role": "operator"}'),
    ('member.role_changed', '2020-01-11 10:00:00', 1, 'command', '', '', '{"user_id": 4, "from": "operator"}'),
    ('member.role_changed', '2020-01-12 10:00:00', 1, 'command', '', '', '{"user_id": 4, "from": "auditor"}');
"""
READ_SCHEDULE = """
import json
from datetime import UTC, datetime
from django.core.signing import Signer
from django.test import Client
from escalations.accounts.actions.members import set_role
from escalations.models import Actor, Queue, User
from escalations.models.oncall import Override, Schedule
from escalations.oncall.queries.schedules import get_rotation, with_rotations

set_role(Queue.objects.get(pk=1), User.objects.get(pk=2), "operator", Actor.command())
start = datetime(2020, 1, 1, tzinfo=UTC)
shifts = get_rotation(with_rotations(Schedule.objects.all(), start).get()).shifts(start, start.replace(day=25))
signer = Signer(salt="escalations.schedule-feed", sep="~")
links = [f"/on-call/feeds/{signer.sign(f'1-1-{user}')}.ics" for user in (4, 2)]
print(json.dumps({
    "shifts": [f"{shift.start:%d %H} to {shift.end:%d %H} {shift.person}" for shift in shifts],
    "overrides": Override.objects.count(),
    "feeds": [Client(HTTP_HOST="localhost").get(link).status_code for link in links],
}))
"""


def test_someone_who_left_before_the_upgrade_was_on_call_only_until_then_even_if_they_return(installations):
    server = installations.make_on("")
    database = server.folder / "agency.sqlite3"
    database.write_bytes(gzip.decompress((RELEASE / "agency.sqlite3.gz").read_bytes()))
    (server.folder / "secret-key").write_text(json.loads((RELEASE / "facts.json").read_text())["secret_key"])
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(HISTORY)

    server.run("migrate")

    assert json.loads(server.python(READ_SCHEDULE).splitlines()[-1]) == {
        "shifts": [
            "01 09 to 08 09 operator",
            "08 09 to 08 12 colleague",
            "08 12 to 09 10 operator",
            "09 10 to 11 10 colleague",
            "12 10 to 15 09 colleague",
            "22 09 to 29 09 colleague",
        ],
        "overrides": 0,
        "feeds": [200, 404],
    }
