"""A mock OpenAI-compatible endpoint, and helpers that point the advisor at it and run it."""

import json
import threading

from escalations.duties import DUTIES
from tests.oncall.mock_servers import MockHttpServer

SETTINGS = "/settings/default/advisor/"
KEY = "local-key-0451"
ADVICE = {
    "summary": "The key was revoked.",
    "error_class": "permanent",
    "step": "retry_with_modification",
    "change": "Use the backup account & say so.",
}


class MockModel(MockHttpServer):
    path = "/v1"

    def __init__(self, **options):
        super().__init__(**options)
        self.refusals = {}  # A request with one of these parameters gets 400 and that message.
        self.quota = None  # (tokens, status): a request for more tokens gets that status.
        self.on_request = lambda: None
        self.reply_with(ADVICE)

    def reply_with(self, content):
        message = {"role": "assistant", "content": content if isinstance(content, str) else json.dumps(content)}
        self.accepted = (200, json.dumps({"choices": [{"message": message}]}), {})

    def answer(self, request):
        self.on_request()
        if self.quota and request.json["max_tokens"] > self.quota[0]:
            self.requests.append(request)
            return self.quota[1], "Request too large for your plan", {}
        for parameter, message in self.refusals.items():
            if parameter in request.json:
                self.requests.append(request)
                return 400, message, {}
        answer = super().answer(request)
        self.inbox.clear()  # Tests read `requests`, which has the headers too.
        return answer


def wait_for_advisors(excluding=()):
    for thread in threading.enumerate():
        if thread.name.startswith("advisor-") and thread not in excluding:
            thread.join()


def advise():
    """Run the duty, and wait for the threads that it starts."""
    running = threading.enumerate()
    DUTIES["advisor"].run()
    wait_for_advisors(excluding=running)


def configure(admin, model, /, **changes):
    fields = {"enabled": "on", "base_url": model.url, "model": "small-model", "key": KEY}
    return admin.pages.post(SETTINGS, fields | changes)
