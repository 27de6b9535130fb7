import pytest

from escalations.models import Queue
from escalations.slack import interactions, web_api


@pytest.fixture
def app(slack, db):
    return slack.install(Queue.objects.get(name="default"))


@pytest.fixture
def handled(monkeypatch):
    """The (queue ids, user) of each payload that gets past the transport. Each is answered with `clear`."""
    calls = []

    def handle(app, payload, user):
        calls.append((app.queue_ids, user))
        return {"response_action": "clear"}

    monkeypatch.setattr(interactions, "handle", handle)
    return calls


@pytest.fixture
def message(slack, app):
    """A message with a button, and one that only opens a URL."""
    buttons = [
        {"type": "button", "text": {"type": "plain_text", "text": "Go"}, "action_id": "go"},
        {
            "type": "button",
            "text": {"type": "plain_text", "text": "Open"},
            "action_id": "open",
            "url": "https://a.test",
        },
    ]
    blocks = [{"type": "actions", "elements": buttons}]
    web_api.call(app, "chat.postMessage", channel=slack.CHANNEL, text="A page", blocks=blocks)
    return slack.messages[-1]
