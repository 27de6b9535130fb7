"""Agents that report and operators who race to decide, with a record of all that the server acknowledged."""

import itertools
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx

from tests.support.calls import FAILURE
from tests.support.servers import Remote, eventually

_THREADS = 3
_MAX_TASKS = 3_000


class Traffic:
    """With two servers, the first gets the reports, and both get decisions."""

    def __init__(self, *servers):
        self.servers = servers
        self.filed = {}
        self.decided = defaultdict(list)
        self.statuses = Counter()
        self._numbers = itertools.count()
        self._stopping = threading.Event()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(_THREADS * 3)
        self._running = [self._pool.submit(self._work) for _ in range(_THREADS)]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        try:
            for future in self._running:
                future.result()
        finally:
            self._pool.shutdown()

    def wait_for_decisions(self, decisions=8):
        goal = len(self.decided) + decisions
        eventually(lambda: len(self.decided) >= goal, 90)

    def check(self, server):
        """Nothing acknowledged is lost, nothing is made or decided twice, and the audit log verifies."""
        assert set(self.statuses) <= {201, 409, 503, "unanswered"}, server.log
        stored = _list_all(server.operator, "/escalations")
        assert len({item["task_id"] for item in stored}) == len(stored)
        assert self.filed.items() <= {item["task_id"]: item["id"] for item in stored}.items()
        messages = {item["id"]: [item["decision"]["message"]] for item in stored if item["decision"]}
        assert {id: messages.get(id) for id in self.decided} == self.decided
        events = [item for item in _list_all(server.caller("admin"), "/events") if item["type"] == "escalation.decided"]
        assert len(events) == len(messages)
        server.run("audit", "verify")

    def _work(self):
        first = self.servers[0]
        last = self.servers[-1]
        with (
            _caller(first, "ledger-bot") as agent,
            _caller(first, "operator") as operator,
            _caller(last, "colleague") as colleague,
        ):
            while not self._stopping.is_set() and (number := next(self._numbers)) < _MAX_TASKS:
                task = f"load-{number}"
                if filed := self._post_with_retries(agent, "/escalations", FAILURE | {"task_id": task}, task):
                    self.filed[task] = filed["id"]
                    rival = self._pool.submit(self._decide, colleague, filed["id"], "colleague")
                    self._decide(operator, filed["id"], "operator")
                    rival.result()

    def _decide(self, caller, id, name):
        if self._post_with_retries(caller, f"/escalations/{id}/decision", {"action": "abort", "message": name}, id):
            self.decided[id].append(name)

    def _post_with_retries(self, caller, path, body, key):
        """Retry with the same key until there is a response, as a client should."""
        while not self._stopping.is_set():
            try:
                response = caller.post(path, body, key=key)
            except httpx.TransportError:
                self.statuses["unanswered"] += 1
            else:
                self.statuses[response.status_code] += 1
                if response.status_code != 503:
                    return response.is_success and response.json()
            self._stopping.wait(0.1)
        return None


def _caller(server, name):
    return closing(Remote(server.url, server.tokens[name]))


def _list_all(caller, path):
    items = []
    cursor = ""
    while cursor is not None:
        page = caller.get(path, limit=200, cursor=cursor).json()
        items += page["items"]
        cursor = page["next_cursor"]
    return items
