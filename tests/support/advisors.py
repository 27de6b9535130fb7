"""A mock OpenAI-compatible endpoint, and a helper that points the advisor at it."""

import json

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
        self.unknown_parameter = None
        self.on_request = lambda: None
        self.reply_with(ADVICE)

    def reply_with(self, content):
        message = {"role": "assistant", "content": content if isinstance(content, str) else json.dumps(content)}
        self.accepted = (200, json.dumps({"choices": [{"message": message}]}), {})

    def answer(self, request):
        self.on_request()
        if self.unknown_parameter in request.json:
            return 400, f"Unknown parameter: {self.unknown_parameter}", {}
        answer = super().answer(request)
        self.inbox.clear()  # Tests read `requests`, which has the headers too.
        return answer


def configure(admin, model, /, **changes):
    fields = {"enabled": "on", "base_url": model.url, "model": "small-model", "key": KEY}
    return admin.pages.post(SETTINGS, fields | changes)
