from datetime import UTC, datetime

from escalations.oncall.message_types import Item, MessageContent, OutgoingMessage, Purpose
from escalations.oncall.senders import SENDERS

LINK = "https://agency.example.com/escalations/esc_1/"


def send(kind, target, summary="The key was revoked", *, secret="", items=1, purpose=Purpose.PAGE):
    item = Item("esc_1", LINK, summary, "high", "failure", "billing", summary[:200])
    content = MessageContent(f"[default] {summary}", LINK, "default", "high", (item,) * items)
    SENDERS[kind].send(OutgoingMessage("msg_1", purpose, content, datetime.now(UTC), target, secret))
