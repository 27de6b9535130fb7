"""Agency works behind PgBouncer in session mode, and refuses to start in its other modes."""

import secrets
import subprocess
from contextlib import ExitStack

import psycopg
import pytest

from escalations.management.base import _MIGRATION_LOCK
from tests.support.pgbouncer import pgbouncer
from tests.support.postgres import Postgres
from tests.support.servers import seed

REFUSAL = "set pool_mode = session"


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as postgres:
        yield postgres


@pytest.fixture(scope="module")
def direct(postgres, module_installations):
    return seed(module_installations.make_on(postgres.url))


@pytest.fixture
def empty_database(postgres):
    name = f"empty_{secrets.token_hex(4)}"
    postgres.query(f"CREATE DATABASE {name}")
    return name


def fill_pool(url, size):
    with ExitStack() as stack:
        for _ in range(size):
            stack.enter_context(psycopg.connect(url)).execute("SELECT 1")


@pytest.mark.parametrize(
    ("arguments", "settings", "idle_servers"),
    [
        (["serve", "--port", "0"], {"pool_mode": "transaction"}, 3),
        (["backup"], {"pool_mode": "transaction", "server_round_robin": 1}, 2),
        (["restore", "backup.zip"], {"pool_mode": "transaction", "default_pool_size": 1}, 0),
        (["queue", "create", "other"], {"pool_mode": "statement"}, 0),
    ],
    ids=["transaction", "round robin", "one server", "statement"],
)
def test_a_pooler_that_shares_sessions_is_refused_and_keeps_no_lock(
    postgres, empty_database, installations, arguments, settings, idle_servers, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)  # Where a backup would be written.
    with pgbouncer(postgres, empty_database, **settings) as url:
        fill_pool(url, idle_servers)
        result = installations.make_on(url).run(*arguments, check=False)

        assert result.returncode == 1
        assert REFUSAL in result.stderr
        assert postgres.query("SELECT pid FROM pg_locks WHERE locktype = 'advisory'") == []
        with psycopg.connect(url, autocommit=True) as connection:
            assert connection.execute("SELECT to_regclass('django_migrations')").fetchone() == (None,)


def test_a_move_to_a_pooler_that_shares_sessions_is_refused(postgres, empty_database, installations, seeded):
    with pgbouncer(postgres, empty_database, pool_mode="transaction") as url:
        result = installations.make_on_sqlite(seeded).run("move", url, check=False)

    assert REFUSAL in result.stderr
    assert "The SQLite database is as it was" in result.stderr


def test_reports_decisions_and_commands_work_in_session_mode(postgres, direct, installations):
    with pgbouncer(postgres, "postgres", pool_mode="session") as url:
        server = installations.beside(direct, {"DATABASE_URL": url}).start()
        escalation = server.agent.escalate()
        server.operator.decide(escalation, "resolve", result=42)

        assert server.agent.poll(escalation)["decision"]["result"] == 42
        assert server.run("audit", "verify").returncode == 0


def test_a_command_works_with_the_last_free_session_of_a_pool(postgres, direct, installations):
    with pgbouncer(postgres, "postgres", pool_mode="session", default_pool_size=1) as url:
        installations.beside(direct, {"DATABASE_URL": url}).run("queue", "create", "pooled")

    assert ("pooled",) in postgres.query("SELECT name FROM escalations_queue")


def test_a_command_says_why_it_waits_for_the_migration_lock_and_then_goes_on(postgres, direct):
    code = "from escalations.management import base; base.SILENT_WAIT_SECONDS = 0.2; base.migrate()"
    command = [*direct.program, "shell", "--no-imports", "-c", code]
    with psycopg.connect(postgres.url, autocommit=True) as holder:
        holder.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        with subprocess.Popen(command, env=direct.env, stderr=subprocess.PIPE, text=True) as process:
            warning = process.stderr.readline()
            holder.close()

    assert "restart the pooler" in warning
    assert process.returncode == 0
