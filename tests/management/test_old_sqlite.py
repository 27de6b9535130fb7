"""Every command refuses a SQLite that lacks what Agency uses."""

import sqlite3
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from escalations.management import databases

COMMANDS = {
    "audit": ["verify"],
    "backup": [],
    "channel": ["add", "email", "night-shift@example.com"],
    "demo": [],
    "export": [],
    "queue": ["create", "other"],
    "restore": ["backup.zip"],
    "secret_key": ["adopt"],
    "serve": [],
    "token": ["create", "--agent", "orders"],
    "user": ["unlock", "admin"],
    "worker": [],
}


@pytest.fixture(autouse=True)
def on_sqlite(monkeypatch):
    """The check reads only the library, so these tests also run when the suite is on PostgreSQL."""
    monkeypatch.setattr(databases, "connection", SimpleNamespace(vendor="sqlite"))


def pretend_version(monkeypatch, *version):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    monkeypatch.setattr(sqlite3, "sqlite_version", ".".join(map(str, version)))


@pytest.mark.parametrize("name", COMMANDS)
def test_an_old_sqlite_is_refused_before_any_lock_or_query(name, monkeypatch, settings, tmp_path):
    pretend_version(monkeypatch, 3, 34, 1)
    monkeypatch.setenv("_AGENCY_DEMO", "1")
    monkeypatch.chdir(tmp_path)
    settings.DATA_DIR = tmp_path

    with pytest.raises(CommandError, match=r"needs SQLite 3\.35 or later, and this Python uses 3\.34\.1.*DATABASE_URL"):
        call_command(name, *COMMANDS[name])

    assert list(tmp_path.iterdir()) == []


def test_the_oldest_supported_sqlite_is_accepted(command, monkeypatch):
    pretend_version(monkeypatch, 3, 35, 0)
    assert command("queue", "create", "other")[0] == 0


def test_a_build_without_full_text_search_is_refused(monkeypatch):
    class WithoutFts5(sqlite3.Connection):
        def execute(self, statement):
            return super().execute(statement.replace("fts5", "missing"))

    monkeypatch.setattr(sqlite3, "connect", WithoutFts5)
    with pytest.raises(CommandError, match="needs SQLite's FTS5 extension"):
        call_command("queue", "create", "other")
