"""A picture's base64 reaches nothing that is read as a line of text."""

import base64
import re

import pytest

from escalations.models import Escalation
from escalations.search.texts import load_texts
from tests.support.attachments import PNG

DATA = PNG + bytes(range(256)) * 200
PICTURE = f"![The page](data:image/png;base64,{base64.b64encode(DATA).decode()})"
WRAPPED = base64.encodebytes(DATA).decode()
BASE64 = re.compile(r"[A-Za-z0-9+/]{60}")


@pytest.mark.parametrize(
    "report",
    [
        {"summary": f"Wrong total {PICTURE}"},
        {"kind": "question", "error": None, "question": f"{PICTURE} Wrong total?"},
        {
            "kind": "approval",
            "error": None,
            "brief": {"task": "Wrong total", "call": {"name": "a", "args": {"b": WRAPPED}}},
        },
        {"error": f"Wrong total {PICTURE}"},
        {"error": {"traceback": f"AssertionError: Wrong total {PICTURE}"}},
    ],
    ids=["summary", "question", "call", "message", "traceback"],
)
def test_notifications_lists_and_search_label_a_picture(report, clock, agent, add_channel, hook, pager, slack, smtp):
    add_channel("slack", slack.url)
    add_channel("email", "team@example.com")
    agent.escalate(**report)
    clock.passes()
    [texts] = load_texts([Escalation.objects.get().pk]).values()
    for text in map(str, (hook.take(), pager.take(), slack.take(), smtp.take().get_content(), agent.listed(), texts)):
        assert ("Wrong total" in text, "[picture]" in text, BASE64.search(text)) == (True, True, None)
