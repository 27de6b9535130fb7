"""A real `agency serve` in a subprocess, on the same kind of database as the suite."""

import fcntl
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest

from tests.support.calls import PASSWORD, Calls
from tests.support.forking import Fork, run_forked

ROOT = Path(__file__).resolve().parents[2]
_PROGRAM = [sys.executable, ROOT / "manage.py"]
_E2E_FIXTURES = {"seeded", "installations", "module_installations", "browser"}
ROLES = {"admin": "admin", "operator": "operator", "colleague": "operator", "auditor": "auditor"}
SESSION_PREFIX = "seeded-session-"
_SEED = f"""
import json
from django.contrib import auth
from django.contrib.auth.hashers import make_password
from django.contrib.sessions.backends.db import SessionStore
from escalations.accounts.actions.tokens import create_token
from escalations.management.base import migrate
from escalations.models import *

migrate()
queue = Queue.objects.get()
password = make_password({PASSWORD!r})
holders = [Agent.objects.create(queue=queue, name=name) for name in ("ledger-bot", "billing-bot")]
for name, role in {ROLES!r}.items():
    holders.append(User.objects.create(username=name, password=password))
    Membership.objects.create(user=holders[-1], queue=queue, role=role)
    session = SessionStore()
    session[auth.SESSION_KEY] = str(holders[-1].pk)
    session[auth.BACKEND_SESSION_KEY] = "django.contrib.auth.backends.ModelBackend"
    session[auth.HASH_SESSION_KEY] = holders[-1].get_session_auth_hash()
    session.model.objects.save({SESSION_PREFIX!r} + name, dict(session.items()), session.get_expiry_date())
print(json.dumps({{str(holder): create_token(holder, Actor.command()) for holder in holders}}))
"""


def require_program(name, package):
    """Return the program's path, or skip the test, naming the package to install."""
    return shutil.which(name) or pytest.skip(f"This test needs `{name}`: install the package {package}.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=30):
    """Poll `check` and return its first true value. The timeout only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.03)
    return value


class Remote(Calls):
    def __init__(self, url, token):
        self.token = token
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=90, trust_env=False, verify=False)

    def get(self, path, **query):
        return self.http.get(path, params=query)

    def post(self, path, body=None, *, key=None):
        content = body if isinstance(body, bytes | str | None) else json.dumps(body)
        return self.http.post(path, content=content, headers={"Idempotency-Key": key} if key else {})

    def close(self):
        self.http.close()


class Server:
    def __init__(self, folder, database_url, tokens=None, env=None, *, forks=False):
        self.folder = folder
        self.database_url = database_url
        self.tokens = tokens or {}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {**os.environ, "AGENCY_DATA_DIR": str(folder), "DATABASE_URL": database_url, **(env or {})}
        self.program = list(_PROGRAM)
        self.forks = forks  # Turn it off to test what a new interpreter does.
        self.cwd = None
        self.process = None
        self._log = folder.with_name(f"{folder.name}-{self.port}.log")
        self._remotes = {}

    def start(self, *arguments):
        command = [*self.program, "serve", "--port", str(self.port), *arguments]
        with self._log.open("a") as log:
            if self._can_fork(arguments):
                self.process = Fork(command, self.env, stdout=self._log, stderr=self._log)
            else:
                self.process = subprocess.Popen(
                    command, cwd=self.cwd, env=self.env, stdout=log, stderr=log, start_new_session=True
                )
        eventually(self._is_up, 90)
        return self

    def stop(self, how=signal.SIGKILL):
        if self.process:
            with suppress(ProcessLookupError):
                (os.killpg if how == signal.SIGKILL else os.kill)(self.process.pid, how)
            self.process.wait(30)
            self.process = None

    def close(self):
        self.stop()
        for remote in self._remotes.values():
            remote.close()

    def run(self, *arguments, input=None, check=True):
        """Run an `agency` command on this server's data."""
        command = [*self.program, *arguments]
        if self._can_fork(arguments):
            result = run_forked(command, self.env, input=input, timeout=180)
        else:
            result = subprocess.run(
                command, env=self.env, cwd=self.cwd, input=input, capture_output=True, text=True, timeout=180
            )
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def python(self, code):
        return self.run("shell", "--no-imports", "-c", code).stdout

    def caller(self, name):
        if name not in self._remotes:
            self._remotes[name] = Remote(self.url, self.tokens[name])
        return self._remotes[name]

    @property
    def agent(self):
        return self.caller("ledger-bot")

    @property
    def operator(self):
        return self.caller("operator")

    @property
    def log(self):
        return self._log.read_text()

    def logged(self, **fields):
        """The log lines that have these fields."""
        lines = (json.loads(line) for line in self.log.split("\n")[:-1] if line.startswith("{"))
        return [line for line in lines if fields.items() <= line.items()]

    def _can_fork(self, arguments):
        """A fork is too late for variables that Python or a library reads on import, and workers are started anew."""
        changed = {name for name, value in self.env.items() if os.environ.get(name) != value}
        only_settings = all(name.startswith(("AGENCY_", "_AGENCY_", "DATABASE_URL", "PYTEST_")) for name in changed)
        return (
            self.forks and only_settings and self.program == _PROGRAM and not self.cwd and "--workers" not in arguments
        )

    def _is_up(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False, verify=False).is_success


class Installations:
    """Creates data folders and databases, and cleans them up."""

    def __init__(self, folders, postgres_url):
        self._folders = folders
        self._postgres_url = postgres_url
        self._servers = []
        self._databases = []

    def make(self, like=None, env=None):
        folder = self._folders.mktemp("data")
        if like:
            shutil.copytree(like.folder, folder, dirs_exist_ok=True)
        return self._add(folder, self._make_database(like), like and dict(like.tokens), env)

    def make_on(self, database_url):
        """Make a server with a new data folder on this database, whichever one the suite uses."""
        return self._add(self._folders.mktemp("data"), database_url)

    def make_on_sqlite(self, seeded):
        return self._make_seeded_on_sqlite() if self._postgres_url else self.make(seeded)

    def _make_seeded_on_sqlite(self):
        """Migrating takes seconds, so the first xdist worker to ask does it for all."""
        base = self._folders.getbasetemp()
        template = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "seeded"
        tokens = template.with_suffix(".json")
        with template.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not tokens.exists():
                tokens.write_text(json.dumps(seed(Server(template, "", forks=True)).tokens))
        folder = shutil.copytree(template, self._folders.mktemp("data"), dirs_exist_ok=True)
        return self._add(folder, "", json.loads(tokens.read_text()))

    def make_seeded(self):
        return seed(self.make()) if self._postgres_url else self._make_seeded_on_sqlite()

    def beside(self, other, env=None):
        """Make a second server on the same data."""
        return self._add(other.folder, other.database_url, other.tokens, env)

    def close(self):
        for server in self._servers:
            server.close()
        for name in self._databases:
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _add(self, *arguments):
        self._servers.append(Server(*arguments, forks=True))
        return self._servers[-1]

    def _make_database(self, like):
        if not self._postgres_url:
            return ""
        name = f"test_agency_{secrets.token_hex(6)}"
        self._execute(f"CREATE DATABASE {name}" + (f" TEMPLATE {urlsplit(like.database_url).path[1:]}" if like else ""))
        self._databases.append(name)
        return urlsplit(self._postgres_url)._replace(path=f"/{name}").geturl()

    def _execute(self, statement):
        with psycopg.connect(self._postgres_url, autocommit=True) as connection:
            connection.execute(statement)


def log_in_over_http(client, name):
    """Log the `httpx.Client` in."""
    client.get("/login/")
    form = {"username": name, "password": PASSWORD, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    response = client.post("/login/", data=form, headers={"Origin": str(client.base_url).rstrip("/")})
    assert response.status_code == 302, response.text
    return response


def seed(server):
    server.tokens = json.loads(server.python(_SEED))
    return server


def pytest_configure(config):
    config.addinivalue_line("markers", "e2e: starts a server process or a browser")


def pytest_itemcollected(item):
    if not _E2E_FIXTURES.isdisjoint(item.fixturenames):
        item.add_marker("e2e")


def _installations(folders):
    url = os.environ.get("DATABASE_URL", "")
    installations = Installations(folders, url if url.startswith("postgres") else "")
    yield installations
    installations.close()


@pytest.fixture(scope="session")
def seeded(tmp_path_factory):
    """A template to copy. Agents: ledger-bot, billing-bot. Users: admin, operator, colleague, auditor."""
    for installations in _installations(tmp_path_factory):
        yield installations.make_seeded()


@pytest.fixture
def installations(tmp_path_factory):
    yield from _installations(tmp_path_factory)


@pytest.fixture(scope="module")
def module_installations(tmp_path_factory):
    yield from _installations(tmp_path_factory)


@pytest.fixture
def server(installations, seeded):
    return installations.make(seeded).start()


@pytest.fixture(scope="module")
def shared_server(module_installations, seeded):
    """One server for a module whose tests can ignore each other's escalations."""
    return module_installations.make(seeded).start()
