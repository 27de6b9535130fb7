"""Supervisors that wait on their inbox. The front's polls call the real view in process, so that calls are counted."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from django.db import connections
from django.test import Client

from agency_site.front.callers import Caller
from agency_site.front.exchange import Exchange, Response
from agency_site.front.listener import Listener
from agency_site.front.parked import ParkedPolls
from agency_site.front.polls import LongPolls
from agency_site.logs.requests import Trace
from escalations.events import wakeups
from escalations.lib.long_poll import ENVIRON_KEY
from tests.support.callers import case_path
from tests.support.servers import eventually

pytestmark = pytest.mark.django_db(transaction=True)


class Front:
    """`around_view` can act before and after a call."""

    def __init__(self, loop):
        self.loop = loop
        self.parked = ParkedPolls()
        self.polls = LongPolls(self._call_view, self.parked, threading.Event())
        self.listener = Listener(loop, self.parked, self.polls.stopping)
        self.calls = 0
        self.pool = ThreadPoolExecutor(1)
        self.waiting = []

    @contextmanager
    def around_view(self):
        yield

    def start(self, supervisor, wait=60, host="testserver"):
        headers = {"Authorization": f"Bearer {supervisor.token}", "Host": host}
        scope = {"path": "/api/v1/inbox", "wait": wait, "headers": headers}
        exchange = Exchange(scope, asyncio.Event().wait, None, Trace("test"), Caller("test", ""))
        self.waiting.append(asyncio.run_coroutine_threadsafe(self.polls.respond(exchange), self.loop))
        return self.waiting[-1]

    def park(self, supervisor, count=1, **options):
        expected = self.parked.by_token.total() + count
        started = [self.start(supervisor, **options) for _ in range(count)]
        eventually(lambda: sum(list(self.parked.by_token.values())) == expected)
        self.calls = 0
        return started

    async def _call_view(self, exchange, poll):
        return await self.loop.run_in_executor(self.pool, self._view, exchange.scope, poll)

    def _view(self, scope, poll):
        self.calls += 1
        with self.around_view():
            client = Client(headers=scope["headers"])
            response = client.get(scope["path"], {"wait": scope["wait"]}, **{ENVIRON_KEY: poll})
            return Response(200, [], stream=response) if response.streaming else Response.from_django(response)


@pytest.fixture
def front(monkeypatch, settings):
    settings.ALLOWED_HOSTS = ["*"]
    loop = asyncio.new_event_loop()
    front = Front(loop)
    monkeypatch.setattr(wakeups, "listeners", [front.listener._wake])
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield front
    front.polls.stopping.set()
    loop.call_soon_threadsafe(front.parked.wake_all)
    for poll in front.waiting:
        poll.result(30)
    asyncio.run_coroutine_threadsafe(cancel_other_tasks(), loop).result(30)
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
    front.pool.submit(connections.close_all).result()
    front.pool.shutdown()


async def cancel_other_tasks():
    tasks = asyncio.all_tasks() - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
def planner(make_agent):
    return make_agent("planner")


@pytest.fixture
def coder(make_agent, planner):
    return make_agent("coder", supervisor=planner)


def received(poll, field="id"):
    """The timeout is shorter than the poll's own wait, so only a wake-up can answer in time."""
    return [item[field] for item in json.loads(poll.result(30).body)["items"]]


def test_a_report_wakes_only_its_own_supervisor(front, make_agent, planner, coder):
    others = front.park(make_agent("bystander"), 3)
    [poll] = front.park(planner)
    escalation = coder.escalate()
    assert received(poll) == [escalation["id"]]
    assert front.calls == 1
    assert not any(other.done() for other in others)


def test_one_call_answers_all_the_polls_of_a_token(front, planner, coder):
    polls = front.park(planner, 20)
    escalation = coder.escalate()
    assert [received(poll) for poll in polls] == [[escalation["id"]]] * 20
    assert front.calls == 1


def test_each_poll_gets_links_to_the_host_that_it_called(front, planner, coder):
    polls = [*front.park(planner, host="one.test"), *front.park(planner, host="two.test")]
    coder.escalate()
    assert [received(poll, "url")[0].split("/")[2] for poll in polls] == ["one.test", "two.test"]


@pytest.mark.parametrize("call", [1, 2])
def test_a_report_just_after_the_view_has_looked_is_not_missed(front, planner, coder, call):
    filed = []

    @contextmanager
    def report_afterwards():
        try:
            yield
        finally:
            if not filed:
                filed.append(coder.escalate())

    if call == 1:
        front.around_view = report_afterwards
        polls = [front.start(planner)]
    else:
        polls = front.park(planner, 3)
        front.around_view = report_afterwards
        front.listener._wake(wakeups.inbox_topic(planner.record.pk))
    assert all(received(poll) == [filed[0]["id"]] for poll in polls)


def test_each_poll_gets_its_own_stream_of_a_large_inbox(front, planner, coder, monkeypatch):
    polls = front.park(planner, 3)
    monkeypatch.setattr(wakeups, "listeners", [])
    filed = [coder.escalate(task_id=number, brief="row " * 200_000)["id"] for number in range(2)]
    front.listener._recheck()
    inboxes = [json.loads(poll.result(30).stream.getvalue()) for poll in polls]
    assert [[item["id"] for item in inbox["items"]] for inbox in inboxes] == [filed] * 3


def test_the_recheck_is_one_query_and_finds_a_lost_wake_up(
    front, make_agent, planner, coder, monkeypatch, django_assert_num_queries
):
    for number in range(3):
        front.park(make_agent(f"bystander-{number}"))
    [poll] = front.park(planner)
    monkeypatch.setattr(wakeups, "listeners", [])
    escalation = coder.escalate()
    with django_assert_num_queries(1):
        front.listener._recheck()
    assert received(poll) == [escalation["id"]]
    assert front.calls == 1


def test_an_undone_decision_wakes_the_supervisor(front, planner, coder, operator, queue):
    queue.undo_seconds = 30
    queue.save()
    escalation = coder.escalate()
    operator.pages.post(f"{case_path(escalation)}decide/", {"action": "abort", "message": "Stop"})
    [poll] = front.park(planner)
    operator.pages.post(f"{case_path(escalation)}decide/undo/")
    assert received(poll) == [escalation["id"]]


def test_a_poll_that_times_out_gets_an_empty_inbox(front, planner):
    assert received(front.start(planner, wait=0.2)) == []
