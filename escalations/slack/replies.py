"""Answers that only the person who clicked can see."""

import json
import logging
from typing import Any

from escalations.lib.outbound import http
from escalations.lib.outbound.errors import DeliveryError
from escalations.models.slack import SlackApp
from escalations.slack import blocks, web_api
from escalations.slack.blocks import Block

_SECONDS = 1.0  # The acknowledgement is due in three, and waits for this and perhaps for a modal that didn't open.

logger = logging.getLogger("escalations.slack")


def tell(app: SlackApp, payload: dict[str, Any], text: str) -> dict[str, Any] | None:
    """Show plain text where the person clicked, and return the acknowledgement's body."""
    if payload["type"] == "view_submission":
        return {"response_action": "update", "view": blocks.notice(text)}
    try:
        try:
            post_ephemeral(app, payload, text)
        except web_api.SlackError:
            respond(payload, text)
    except DeliveryError as error:
        logger.warning("A private reply in Slack wasn't delivered: %s", str(error))
    return None


def post_ephemeral(app: SlackApp, payload: dict[str, Any], text: str, *more: Block) -> None:
    recipient = {"channel": payload["channel"]["id"], "user": payload["user"]["id"]}
    web_api.call(app, "chat.postEphemeral", timeout=_SECONDS, **recipient, **_build(text, *more))


def respond(payload: dict[str, Any], text: str) -> None:
    """Reply by the click's `response_url`, which needs no token and works after the bot has left the channel."""
    body = {"response_type": "ephemeral", "replace_original": False, **_build(text)}
    response = http.post(payload["response_url"], json.dumps(body).encode(), seconds=_SECONDS)
    if not response.ok:
        raise DeliveryError(f"Slack answered a private reply with HTTP {response.status}.")


def _build(text: str, *more: Block) -> dict[str, Any]:
    section = blocks.section(text)
    return {"text": section["text"]["text"], "blocks": [section, *more]}
