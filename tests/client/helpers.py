"""A scripted operator, and the refund tool for the adapters' tests."""

import random
import threading
import time

import pytest

from agency_client import Agency, Decision
from escalations.transcripts import Call, parse_transcript

TIMEOUT = 30


class Operator:
    """Decides in the background, oldest first, while the test's agent waits."""

    def __init__(self, url, remote):
        self.client = Agency(url, remote.token)
        self.api = remote
        self.seen = []
        self._script = []
        self._together = False
        self._errors = []
        self._stopping = threading.Event()
        self._thread = None

    def open(self):
        return [item["id"] for item in self.api.listed(state="open")][::-1]

    def decide(self, escalation, decision):
        return self.client.get(escalation.id).decide(decision)

    def will(self, *script, together=False):
        """Each step is a decision, or a function from the escalation to one. `together` waits until all are open."""
        self._script = list(script)
        self._together = together
        self._thread = threading.Thread(target=self._work)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        if self._thread:
            self._thread.join()
        self._abort_all()
        assert (self._errors, self._script) == ([], [])

    def _work(self):
        deadline = time.monotonic() + TIMEOUT
        while not self._stopping.wait(0.03):
            waiting = self._script and self.open()
            try:
                assert time.monotonic() < deadline, "The agent is waiting for something that isn't in the script."
                if waiting and (not self._together or len(waiting) >= len(self._script)):
                    self._decide_next(self.client.get(waiting[0]))
            except Exception as error:
                self._errors.append(error)
                self._abort_all()  # Or the agent would wait for ever.

    def _decide_next(self, escalation):
        self.seen.append(escalation)
        step = self._script.pop(0)
        escalation.decide(step(escalation) if callable(step) else step)

    def _abort_all(self):
        for escalation_id in self.open():
            self.api.post(f"/escalations/{escalation_id}/decision", {"action": "abort", "message": "Unexpected"})


def jittered(seconds):
    """Equal to any delay from `seconds` to a quarter more."""
    return pytest.approx(seconds * 1.125, abs=seconds * 0.125 + 1e-9)


def png(size=200, seed=0):
    """Bytes that start as a PNG does."""
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(seed).randbytes(size)


def refund(amount: int) -> str:
    """Refund an order."""
    return f"Refunded {amount}"


def edit(amount):
    return Decision.resubmit(patch={"call": {"args": {"amount": amount}}})


def by_amount(decisions):
    return lambda escalation: decisions[escalation.brief["call"]["args"]["amount"]]


def offered(escalation):
    return set(escalation.allowed_actions), escalation.editable


def tool_calls(report):
    """The tool calls that the case page finds in the report's transcript."""
    messages = parse_transcript(report["transcript"]).messages
    return [part.name for message in messages for part in message.parts if isinstance(part, Call)]
