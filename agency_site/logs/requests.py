"""Request ids, and one line for each request."""

import logging
import os
import re
import time
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from django.http import HttpRequest

HEADER = b"x-request-id"
PROBES = ("/healthz", "/readyz", "/metrics")

logger = logging.getLogger("agency_site.requests")

_VALID_ID = re.compile(rb"[\w.:=+/@-]{1,128}")
_ESCALATION_ID = re.compile(r"esc_[a-z2-7]{16}")


@dataclass(slots=True)
class Trace:
    """What is logged about a request. Never its path or query, which can hold a link's secret or a search."""

    id: str
    route: str | None = None
    escalation: str | None = None
    is_authenticated: bool | None = None  # None if its token or session wasn't checked.
    status: int = 499  # As in nginx: the caller left before the answer.
    started: float = field(default_factory=time.monotonic)

    @classmethod
    def begin(cls, scope: Mapping[str, Any]) -> "Trace":
        for name, value in scope["headers"]:
            if name == HEADER and _VALID_ID.fullmatch(value):
                return cls(value.decode())
        return cls(os.urandom(16).hex())

    def record_route(self, request: HttpRequest) -> None:
        if match := request.resolver_match:
            self.route = f"/{match.route}"
            public_id = match.kwargs.get("id") or match.kwargs.get("public_id")
            if public_id and _ESCALATION_ID.fullmatch(public_id):
                self.escalation = public_id

    def log(self, scope: Mapping[str, Any]) -> None:
        is_routine = self.status < 400 and (scope["path"].startswith(PROBES) or self.route is None)
        level = logging.DEBUG if is_routine else logging.INFO
        if not logger.isEnabledFor(level):
            return
        record = logging.LogRecord(logger.name, level, "", 0, f"{scope['method']} {self.route or '-'}", None, None)
        record.request_fields = {
            "request_id": self.id,
            "status": self.status,
            "ms": round((time.monotonic() - self.started) * 1000, 1),
            "client": scope["client"][0] if scope.get("client") else None,
            "escalation": self.escalation,
        }
        logger.handle(record)


current: ContextVar[Trace | None] = ContextVar("trace", default=None)
