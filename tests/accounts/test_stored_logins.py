import logging
from datetime import timedelta
from importlib import import_module

import time_machine
from axes.models import AccessAttempt
from django.apps import apps
from django.contrib.sessions.models import Session
from django.db.migrations.loader import MigrationLoader

from escalations import clock
from escalations.duties import DUTIES
from tests.support.accounts import can_log_in, lock_out, log_in

MISTYPED = "Correct-Horse-Battery"


def everything_stored():
    return str([list(model.objects.values()) for model in apps.get_models()]).lower()


def test_a_password_in_the_name_field_is_neither_stored_nor_logged(db, client, caplog):
    with caplog.at_level(logging.DEBUG, logger="axes"):
        lock_out(MISTYPED)
        client.post(f"/login/?username={MISTYPED}", {"username": MISTYPED, "password": "x"}, REMOTE_ADDR="127.0.0.2")

    assert AccessAttempt.objects.count() == 2
    assert "Locking out" in caplog.text
    assert MISTYPED.lower() not in everything_stored() + caplog.text.lower()


def test_an_unknown_name_is_locked_out_just_like_a_known_one(operator):
    def statuses(name):
        return [log_in(spelling, "wrong").status_code for spelling in (name, name.upper(), f" {name.title()}") * 2]

    assert statuses("nobody") == statuses("operator") == [200, 200, 200, 200, 429, 429]
    assert log_in("nobody-else", "wrong").status_code == 200


def test_the_upgrade_hides_stored_unknown_names_and_keeps_every_lockout(operator):
    lock_out("operator")
    lock_out(MISTYPED)
    AccessAttempt.objects.exclude(username="operator").update(username=MISTYPED.lower())
    [name] = [name for _, name in MigrationLoader(None).disk_migrations if name.endswith("_unknown_names")]

    import_module(f"escalations.migrations.{name}")._digest_unknown_names(apps, None)

    assert MISTYPED.lower() not in everything_stored()
    assert [log_in(name).status_code for name in ("operator", MISTYPED)] == [429, 429]


def test_a_duty_deletes_failed_logins_once_their_lockout_is_over(operator):
    lock_out("operator")

    with time_machine.travel(clock.now() + timedelta(minutes=14)) as traveller:
        DUTIES["logins"].run()
        assert not can_log_in("operator")
        traveller.shift(timedelta(minutes=2))
        DUTIES["logins"].run()

    assert not AccessAttempt.objects.exists()


def test_a_duty_deletes_only_expired_sessions(operator, make_member):
    with time_machine.travel(clock.now() + timedelta(days=13)) as traveller:
        recent = make_member("night-shift")
        traveller.shift(timedelta(days=2))

        DUTIES["logins"].run()

    assert [session.pk for session in Session.objects.all()] == [recent.pages.session.session_key]
