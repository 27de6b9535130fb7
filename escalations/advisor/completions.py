"""One chat completion from an OpenAI-compatible endpoint, with the same address checks as channels."""

import json
import time
from typing import Any

import httpx
from django.db import close_old_connections

from escalations.lib.outbound import http
from escalations.lib.outbound.errors import DeliveryError
from escalations.lib.redaction import redact_text
from escalations.lib.text import one_line, storable
from escalations.models.advisor import Advisor
from escalations.triage.advice import SCHEMA, Advice, UnusableAnswer, build_prompt, enforce_limits, parse_advice
from escalations.triage.state import TriageState

TIMEOUT_SECONDS = 60.0
MAX_RESPONSE_BYTES = 256 * 1024

# These help a small model, but not every endpoint supports them.
OPTIONAL_PARAMETERS = {
    "max_tokens": 1000,
    "response_format": {"type": "json_schema", "json_schema": {"name": "advice", "strict": True, "schema": SCHEMA}},
}


class NoAnswer(Exception):
    """The endpoint couldn't be reached, or refused the request."""


def ask_model(advisor: Advisor, state: TriageState, reason: str, *, seconds: float | None = None) -> Advice:
    """Return the model's advice, validated and within the hard limits, or raise NoAnswer or UnusableAnswer."""
    request = {"model": advisor.model, "messages": build_prompt(state, reason), "temperature": 0}
    close_old_connections()  # The wait may be long, and the pool is small.
    deadline = time.monotonic() + (seconds or TIMEOUT_SECONDS)
    response = _post(advisor, request | OPTIONAL_PARAMETERS, deadline)
    if response.status in (400, 422):
        response = _post(advisor, request, deadline)
    if not response.ok:
        raise NoAnswer(_redact(f"HTTP {response.status}: {response.text}".removesuffix(": "), advisor))
    return enforce_limits(parse_advice(_parse_completion(response.text)), state)


def _post(advisor: Advisor, request: dict[str, Any], deadline: float) -> http.Response:
    base = httpx.URL(advisor.base_url)
    url = base.copy_with(path=f"{base.path.rstrip('/').removesuffix('/chat/completions')}/chat/completions")
    headers = {"Authorization": f"Bearer {advisor.key}"} if advisor.key else {}
    seconds = deadline - time.monotonic()
    try:
        return http.post(
            str(url), json.dumps(request).encode(), headers, seconds=seconds, read_bytes=MAX_RESPONSE_BYTES
        )
    except DeliveryError as error:
        raise NoAnswer(_redact(str(error), advisor)) from None


def _parse_completion(body: str) -> str:
    try:
        content = json.loads(body)["choices"][0]["message"]["content"]
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise UnusableAnswer("The endpoint's answer isn't a chat completion. Check the base URL.") from None


def _redact(problem: str, advisor: Advisor) -> str:
    """An error response may quote the key."""
    return one_line(storable(redact_text(problem.replace(advisor.key, "•••") if advisor.key else problem)), 300)
