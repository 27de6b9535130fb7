import html
import json
import re
from datetime import timedelta
from typing import Any

from escalations.lib.outbound.errors import Gone, Rejected
from escalations.lib.text import printable
from escalations.oncall.message_types import MessageContent, OutgoingMessage
from escalations.oncall.senders.base import HttpSender

HEADER_LIMIT = 150
SECTION_LIMIT = 3000


class SlackSender(HttpSender):
    label = "Slack"
    target_help = "the URL of an incoming webhook"
    min_interval = timedelta(seconds=1)
    permanent_errors = {400: Rejected, 403: Rejected, 404: Rejected, 410: Gone}

    def send(self, message: OutgoingMessage) -> None:
        body = {
            "text": _escape(printable(message.content.subject), HEADER_LIMIT * 2),  # Shown on a lock screen.
            "mrkdwn": False,
            "unfurl_links": False,
            "blocks": _blocks(message.content),
        }
        self.post(message.target, json.dumps(body))


def _blocks(content: MessageContent) -> list[dict[str, Any]]:
    blocks = [{"type": "header", "text": plain_text(printable(content.subject), HEADER_LIMIT)}]
    limit = SECTION_LIMIT if len(content.items) == 1 else 300
    for item in content.items:
        blocks.append({"type": "section", "text": plain_text(item.summary, limit)})
        blocks.append(link_block(item.url, f"Open {item.id}", plain_text(item.facts, 500)))
    if content.omitted or not content.items:
        blocks.append(link_block(content.url, f"And {content.omitted:,} more" if content.omitted else "Open"))
    return blocks


def plain_text(text: str, limit: int) -> dict[str, Any]:
    return {"type": "plain_text", "text": _escape(text.strip(), limit) or "-", "emoji": False}


def link_block(url: str, label: str, *details: dict[str, Any]) -> dict[str, Any]:
    link = {"type": "mrkdwn", "text": f"<{html.escape(url, quote=False)}|{label}>", "verbatim": True}
    return {"type": "context", "elements": [link, *details]}


def _escape(text: str, limit: int) -> str:
    """Escape, then truncate, never inside an entity. Emoji count as two characters, to be safe."""
    units = html.escape(text, quote=False).encode("utf-16-le", "replace")
    if len(units) <= limit * 2:
        return units.decode("utf-16-le")
    return re.sub(r"&[a-z]*$", "", units[: (limit - 1) * 2].decode("utf-16-le", "ignore")) + "…"
