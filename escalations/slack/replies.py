"""Answers that only the person who clicked can see."""

import html
import json
import logging
from typing import Any

from escalations.lib.outbound import http
from escalations.lib.outbound.errors import DeliveryError
from escalations.lib.text import clip
from escalations.models.slack import SlackApp
from escalations.slack import web_api

Link = tuple[str, str]  # A URL and its label.

_SECONDS = 1.5  # The acknowledgement waits for this, and is due in three.
_MAX_CHARACTERS = 600  # Escaping can make it five times as long, and a section holds 3,000.

logger = logging.getLogger("escalations.slack")


def tell(app: SlackApp, payload: dict[str, Any], text: str, link: Link | None = None) -> dict[str, Any] | None:
    """Show plain text where the person clicked, and return the acknowledgement's body."""
    modal = {"type": "modal", "title": {"type": "plain_text", "text": "Agency"}, "blocks": _build(text, link)["blocks"]}
    if payload["type"] == "view_submission":
        return {"response_action": "update", "view": modal}
    try:
        if "view" in payload:
            web_api.call(app, "views.update", timeout=_SECONDS, view_id=payload["view"]["id"], view=modal)
        else:
            _tell_in_channel(app, payload, text, link)
    except DeliveryError as error:
        logger.warning("A private reply in Slack wasn't delivered: %s", str(error))
    return None


def post_ephemeral(app: SlackApp, payload: dict[str, Any], text: str, link: Link | None = None) -> None:
    recipient = {"channel": payload["channel"]["id"], "user": payload["user"]["id"]}
    web_api.call(app, "chat.postEphemeral", timeout=_SECONDS, **recipient, **_build(text, link))


def respond(payload: dict[str, Any], text: str, link: Link | None = None) -> None:
    """Reply by the click's `response_url`, which needs no token and works after the bot has left the channel."""
    body = {"response_type": "ephemeral", "replace_original": False, **_build(text, link)}
    response = http.post(payload["response_url"], json.dumps(body).encode(), seconds=_SECONDS)
    if not response.ok:
        raise DeliveryError(f"Slack answered a private reply with HTTP {response.status}.")


def _tell_in_channel(app: SlackApp, payload: dict[str, Any], text: str, link: Link | None) -> None:
    try:
        post_ephemeral(app, payload, text, link)
    except web_api.SlackError:
        respond(payload, text, link)


def _build(text: str, link: Link | None) -> dict[str, Any]:
    text = _escape(clip(text, _MAX_CHARACTERS))
    blocks = [{"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}]
    if link:
        markup = f"<{_escape(link[0])}|{_escape(link[1])}>"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": markup, "verbatim": True}})
    return {"text": text, "blocks": blocks}


def _escape(text: str) -> str:
    return html.escape(text, quote=False)
