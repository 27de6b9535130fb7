import json
import secrets
from base64 import b64encode
from datetime import UTC, datetime
from typing import Any

from standardwebhooks.webhooks import Webhook

from escalations.lib.outbound import http
from escalations.lib.outbound.errors import Gone, Undelivered
from escalations.oncall.content import Envelope, Purpose
from escalations.oncall.senders.base import Sender


class WebhookSender(Sender):
    """Signed as the Standard Webhooks specification says."""

    label = "Webhook"
    target_help = "the URL to post to"

    def clean(self, target: str) -> str:
        return http.clean_url(target)

    def describe(self, target: str) -> str:
        return http.host_of(target)

    def new_secret(self) -> str:
        return "whsec_" + b64encode(secrets.token_bytes(32)).decode()

    def send(self, envelope: Envelope) -> None:
        body = json.dumps(_payload(envelope))
        now = datetime.now(UTC)
        headers = {
            "webhook-id": envelope.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(envelope.secret).sign(envelope.id, now, body),
        }
        answer = http.post(envelope.target, body.encode(), headers)
        if not answer.ok:
            raise answer.failure(Gone if answer.status == 410 else Undelivered)


def _payload(envelope: Envelope) -> dict[str, Any]:
    timestamp = envelope.created_at.astimezone(UTC).isoformat().replace("+00:00", "Z")
    data = envelope.content.to_json()
    event = data.pop("event")
    if envelope.purpose == Purpose.EVENT:
        return {"type": event["type"], "timestamp": timestamp, "data": event["data"]}
    data["escalations"] = data.pop("items")
    return {"type": f"message.{envelope.purpose}", "timestamp": timestamp, "data": data}
