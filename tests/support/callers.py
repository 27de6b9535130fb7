"""Agents and people who call the API and the pages in process."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections
from django.test import Client
from selectolax.lexbor import LexborHTMLParser

from escalations.accounts.actions.tokens import create_token
from escalations.desk import throttle
from escalations.models import Actor, Agent, Membership, Queue, User
from tests.support.calls import FAILURE as FAILURE
from tests.support.calls import PASSWORD, Calls


class Caller(Calls):
    """`get` and `post` go to the API; `pages` is a logged-in browser without JavaScript."""

    def __init__(self, record):
        self.record = record
        self.token = create_token(record, Actor.command())
        self._client = Client(headers={"Authorization": f"Bearer {self.token}"})
        if isinstance(record, User):
            self.pages = Client()
            self.pages.force_login(record, "django.contrib.auth.backends.ModelBackend")

    def get(self, path, **query):
        return self._client.get(f"/api/v1{path}", query)

    def post(self, path, body=None, *, key=None, content_type="application/json"):
        data = body if isinstance(body, bytes | str) else "" if body is None else json.dumps(body)
        headers = {"Idempotency-Key": key} if key else {}
        return self._client.generic("POST", f"/api/v1{path}", data, content_type, headers=headers)

    def page(self, path, **query):
        response = self.pages.get(path, query or None)
        assert response.status_code == 200, response.status_code
        return html(response)


def html(response):
    return LexborHTMLParser(response.text)


def case_path(escalation):
    return f"/escalations/{escalation['id']}/"


def at_once(*calls):
    """Run the calls concurrently, each on its own connection. The test needs `django_db(transaction=True)`."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        try:
            barrier.wait(10)
            return call()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


@pytest.fixture(autouse=True)
def _reset_throttle(monkeypatch):
    monkeypatch.setattr(throttle, "refreshes", throttle.Throttle())


@pytest.fixture
def queue(db):
    return Queue.objects.get(name="default")


@pytest.fixture
def make_agent(queue):
    def make(name, queue=queue, supervisor=None):
        return Caller(Agent.objects.create(name=name, queue=queue, supervisor=supervisor and supervisor.record))

    return make


@pytest.fixture
def make_member(queue):
    def make(name, role="operator", queue=queue):
        user = User.objects.create_user(name, password=PASSWORD)
        Membership.objects.create(user=user, queue=queue, role=role)
        return Caller(user)

    return make


@pytest.fixture
def agent(make_agent):
    return make_agent("ledger-bot")


@pytest.fixture
def operator(make_member):
    return make_member("operator")


@pytest.fixture
def admin(make_member):
    return make_member("admin", "admin")


@pytest.fixture
def auditor(make_member):
    return make_member("auditor", "auditor")


@pytest.fixture
def other_queue(db):
    return Queue.objects.create(name="other")


@pytest.fixture
def outsider(make_member, other_queue):
    return make_member("outsider", "admin", other_queue)
