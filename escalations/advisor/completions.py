"""One chat completion from an OpenAI-compatible endpoint, through the same guard as the channels."""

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
from escalations.triage.advice import SCHEMA, Advice, UnusableAnswer, hold_to_limits, prompt, read_advice
from escalations.triage.situation import Situation

ANSWER_SECONDS = 60.0
ANSWER_BYTES = 256 * 1024

# They keep a small model on track, but not every endpoint knows them.
_REFINEMENTS = {
    "max_tokens": 1000,
    "response_format": {"type": "json_schema", "json_schema": {"name": "advice", "strict": True, "schema": SCHEMA}},
}


class NoAnswer(Exception):
    """The endpoint couldn't be reached, or refused the request."""


def consult(advisor: Advisor, situation: Situation, reason: str, *, seconds: float | None = None) -> Advice:
    """The model's advice, validated and held to the hard limits. Raises NoAnswer or UnusableAnswer."""
    request = {"model": advisor.model, "messages": prompt(situation, reason), "temperature": 0}
    close_old_connections()  # The wait may be long, and the pool is small.
    deadline = time.monotonic() + (seconds or ANSWER_SECONDS)
    answer = _post(advisor, request | _REFINEMENTS, deadline)
    if answer.status in (400, 422):
        answer = _post(advisor, request, deadline)
    if not answer.ok:
        raise NoAnswer(_harmless(f"HTTP {answer.status}: {answer.text}".removesuffix(": "), advisor))
    return hold_to_limits(read_advice(_content(answer.text)), situation)


def _post(advisor: Advisor, request: dict[str, Any], deadline: float) -> http.Response:
    base = httpx.URL(advisor.base_url)
    url = base.copy_with(path=f"{base.path.rstrip('/').removesuffix('/chat/completions')}/chat/completions")
    headers = {"Authorization": f"Bearer {advisor.key}"} if advisor.key else {}
    seconds = deadline - time.monotonic()
    try:
        return http.post(str(url), json.dumps(request).encode(), headers, seconds=seconds, read_bytes=ANSWER_BYTES)
    except DeliveryError as error:
        raise NoAnswer(_harmless(str(error), advisor)) from None


def _content(body: str) -> str:
    try:
        content = json.loads(body)["choices"][0]["message"]["content"]
        return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise UnusableAnswer("The endpoint's answer isn't a chat completion. Check the base URL.") from None


def _harmless(problem: str, advisor: Advisor) -> str:
    """A refusal may quote the key."""
    return one_line(storable(redact_text(problem.replace(advisor.key, "•••") if advisor.key else problem)), 300)
