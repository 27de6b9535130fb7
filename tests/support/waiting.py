"""Long polls that don't need a thread in the test."""

import http.client
import json

from tests.support.servers import eventually


class WaitingAgent:
    def __init__(self, server, escalation, port=None):
        # Shorter than the poll's own wait, so that only a wake-up can answer in time.
        self._connection = http.client.HTTPConnection("127.0.0.1", port or server.port, timeout=40)
        headers = {"Authorization": f"Bearer {server.agent.token}"}
        self._connection.request("GET", f"/api/v1/escalations/{escalation['id']}/decision?wait=60", headers=headers)

    def response(self):
        return self._connection.getresponse()

    def answer(self):
        return json.load(self.response())

    def close(self):
        self._connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def wait_until_parked(server, count):
    """Wait until the agent has polled its newest `count` escalations."""
    eventually(lambda: all(item["last_waited_at"] for item in server.agent.listed(limit=count)), 60)
