"""Configuration errors that stop Agency from starting."""

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from agency_site import environment
from escalations.audit.actions import adopt_secret_key_if_first


@pytest.mark.parametrize("url", ["mysql://u:HUSH@host/name", "postgres://u:HUSH@host", "postgres://u:HUSH/x@host/name"])
def test_the_error_for_an_invalid_database_url_omits_the_password(url, tmp_path):
    with pytest.raises(ImproperlyConfigured, match="DATABASE_URL must look like") as raised:
        environment.database(url, tmp_path)
    assert "HUSH" not in str(raised.value)


def test_an_empty_secret_key_file_is_an_error(tmp_path):
    (tmp_path / "secret-key").write_text("\n")
    with pytest.raises(ImproperlyConfigured, match="is empty"):
        environment.secret_key(tmp_path)


def test_a_database_that_a_newer_version_has_migrated_is_refused(db):
    MigrationRecorder(connection).record_applied("escalations", "9999_from_the_future")
    with pytest.raises(CommandError, match="A newer version"):
        call_command("queue", "create", "other")


def test_the_first_server_binds_a_new_database_to_its_key(db, settings):
    adopt_secret_key_if_first()
    settings.SECRET_KEY = "a second machine's own"
    with pytest.raises(CommandError, match="isn't the one that this database is used with"):
        call_command("queue", "create", "other")
