"""Paging through real processes: `agency serve`, `agency worker` and Redis."""

import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
import redis

from tests.oncall.mock_servers import MockWebhook
from tests.support.servers import ROOT, eventually, free_port, require_program

LEASE_SECONDS = 2
ENV = {"AGENCY_OUTBOUND_ALLOW": "127.0.0.1", "_AGENCY_DELIVERY_LEASE_SECONDS": str(LEASE_SECONDS)}


class Redis:
    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def start(self):
        program = require_program("redis-server", "redis-server")
        arguments = ["--bind", "127.0.0.1", "--port", str(self._port), "--save", "", "--dir", self._folder]
        self._process = subprocess.Popen([program, *arguments], stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def _answers(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()


@pytest.fixture
def broker(tmp_path):
    broker = Redis(tmp_path)
    broker.start()
    yield broker
    broker.stop()


@pytest.fixture
def webhook():
    with MockWebhook() as standin:
        yield standin


def serve(installation, webhook):
    webhook.secret = installation.run("channel", "add", "webhook", webhook.url).stdout.removesuffix("\n")
    return installation.start()


@pytest.fixture
def server(installations, seeded, broker, webhook):
    return serve(installations.make(seeded, ENV | {"AGENCY_BROKER_URL": broker.url}), webhook)


@pytest.fixture
def start_worker(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("worker")
    workers = []

    def start():
        command = [sys.executable, ROOT / "manage.py", "worker"]
        workers.append(subprocess.Popen(command, env=server.env, cwd=folder, stdout=subprocess.PIPE, text=True))
        assert "paging" in workers[-1].stdout.readline()
        return workers[-1]

    yield start
    for worker in workers:
        worker.kill()
        worker.communicate()
    assert list(folder.iterdir()) == [], "A worker's folder may be read-only, or shared with another."


def ask(server):
    return server.agent.escalate(kind="question", question="May I go on?")["id"]


def paged(webhook):
    eventually(lambda: webhook.inbox, 60)
    return webhook.take()["data"]["escalations"][0]["id"]


def test_without_a_broker_the_server_pages_by_itself(installations, seeded, webhook):
    server = serve(installations.make(seeded, ENV), webhook)
    escalation = server.agent.escalate()
    eventually(lambda: webhook.inbox)
    assert webhook.take()["data"]["url"] == escalation["url"]
    assert "AGENCY_BROKER_URL" in server.run("worker", check=False).stderr


def test_a_second_worker_sends_a_message_only_once_the_first_is_killed_in_mid_delivery(server, start_worker, webhook):
    webhook.failing = (500, "", {})
    webhook.answering.clear()
    first = start_worker()
    asked = ask(server)
    eventually(lambda: webhook.requests, 60)
    webhook.failing = None

    second = start_worker()
    time.sleep(LEASE_SECONDS * 2)  # Long enough for the lease to expire if the first worker weren't renewing it.
    assert len(webhook.requests) == 1
    first.kill()
    first.wait()
    webhook.answering.set()
    assert paged(webhook) == asked
    assert len({request.headers["webhook-id"] for request in webhook.requests}) == 1

    second.send_signal(signal.SIGTERM)
    assert second.wait(30) == 0


def test_paging_survives_redis_being_stopped_and_flushed(server, start_worker, broker, webhook):
    start_worker()
    assert ask(server) == paged(webhook)

    broker.stop()
    asked = ask(server)
    broker.start()
    assert paged(webhook) == asked

    overdue = server.agent.escalate(severity="low", timeout_seconds=1)
    asked = ask(server)
    broker.flush()
    assert paged(webhook) == asked
    # An API call would apply the deadline itself, so read the table to check that the worker did.
    state = f"from escalations.models import *; print(Escalation.objects.get(public_id={overdue['id']!r}).state)"
    eventually(lambda: server.python(state).strip() == "decided")
