import json
import re
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.conf import settings

from escalations.lib.outbound.errors import InvalidTarget, Rejected
from escalations.lib.text import clip, printable
from escalations.oncall.message_types import OutgoingMessage, Purpose
from escalations.oncall.senders.base import HttpSender

SUMMARY_LIMIT = 1024
SEVERITIES = {"low": "info", "normal": "warning", "high": "error", "critical": "critical"}


class PagerDutySender(HttpSender):
    label = "PagerDuty"
    target_help = "the integration key of an Events API v2 integration"
    min_interval = timedelta(seconds=0.5)
    keeps_alerts = True
    permanent_errors = {400: Rejected}

    def clean(self, target: str) -> str:
        if not re.fullmatch(r"[\w-]{8,255}", target, re.ASCII):
            raise InvalidTarget("Give the integration key alone, not a URL. It usually has 32 letters and digits.")
        return target

    def describe(self, target: str) -> str:
        return "Events API v2"

    def send(self, message: OutgoingMessage) -> None:
        body = {"routing_key": message.target, "dedup_key": message.thread or message.id}
        if message.purpose in (Purpose.ACKNOWLEDGE, Purpose.RESOLVE):
            body["event_action"] = message.purpose.value
        else:
            body |= _trigger(message)
        self.post(settings.PAGERDUTY_URL, json.dumps(body))


def _trigger(message: OutgoingMessage) -> dict[str, Any]:
    content = message.content
    details = [asdict(item) | {"summary": clip(item.summary, SUMMARY_LIMIT)} for item in content.items]
    return {
        "event_action": "trigger",
        "client": "Agency",
        "client_url": content.url,
        "links": [{"href": item.url, "text": f"Open {item.id}"} for item in content.items],
        "payload": {
            "summary": clip(printable(content.subject), SUMMARY_LIMIT),
            "source": f"agency/{content.queue}".rstrip("/"),
            "severity": SEVERITIES[content.severity],
            "timestamp": message.created_at.isoformat(),
            "custom_details": {"escalations": details, "omitted": content.omitted},
        },
    }
