"""One chat completion from an OpenAI-compatible endpoint, with the same address checks as channels."""

import json
import time
from contextlib import suppress
from typing import Any, NamedTuple

import httpx
from django.db import close_old_connections

from escalations.lib.outbound import http
from escalations.lib.outbound.errors import DeliveryError
from escalations.lib.redaction import redact_text
from escalations.lib.text import one_line, storable
from escalations.models.advisor import Advisor
from escalations.triage.advice import SCHEMA, Advice, UnusableAnswer, build_prompt, enforce_limits, parse_advice
from escalations.triage.state import TriageState

TIMEOUT_SECONDS = 120.0
# The answer is short, but a thinking model's reasoning counts against both limits.
MAX_TOKENS = 16_000
MAX_RESPONSE_BYTES = 2 * 1024 * 1024
# Some endpoints charge the whole limit to a quota or a balance in advance. It is then lowered as far as this.
MIN_TOKENS = 1_000

# Not every endpoint accepts these. There is no temperature: many hosted models refuse any but their default.
OPTIONAL_PARAMETERS = {
    # The older name goes first. OpenAI refuses it and names the newer one, while Ollama silently ignores the newer one.
    "max_tokens": MAX_TOKENS,
    "response_format": {"type": "json_schema", "json_schema": {"name": "advice", "strict": True, "schema": SCHEMA}},
}


class NoAnswer(Exception):
    """The endpoint couldn't be reached, or refused the request."""


class _Completion(NamedTuple):
    text: str
    finish_reason: str
    refusal: str


def ask_model(advisor: Advisor, state: TriageState, reason: str, *, seconds: float | None = None) -> Advice:
    """Return the model's advice, validated and within the hard limits, or raise NoAnswer or UnusableAnswer."""
    request = {"model": advisor.model, "messages": build_prompt(state, reason)}
    close_old_connections()  # The wait may be long, and the pool is small.
    deadline = time.monotonic() + (seconds or TIMEOUT_SECONDS)
    optional = OPTIONAL_PARAMETERS
    response = _post(advisor, request | optional, deadline)
    while (adapted := _adapt(optional, response)) != optional:
        optional = adapted
        response = _post(advisor, request | optional, deadline)
    if not response.ok:
        raise NoAnswer(_redact(f"HTTP {response.status}: {response.text}".removesuffix(": "), advisor))
    return enforce_limits(_read_advice(response.text, advisor), state)


def _adapt(optional: dict[str, Any], response: http.Response) -> dict[str, Any]:
    """The parameters to try next. They are unchanged if no others would help."""
    if response.status in (402, 413) or (response.status == 429 and "too large" in response.text):
        limits = [name for name in optional if name.endswith("_tokens")]
        return optional | {name: max(optional[name] // 4, MIN_TOKENS) for name in limits}
    return _after_refusal(optional, response.text) if response.status in (400, 422) and optional else optional


def _after_refusal(optional: dict[str, Any], refusal: str) -> dict[str, Any]:
    """Rename or drop the parameter that the refusal names. If it names none, drop the first."""
    refused = next((name for name in optional if name in refusal), next(iter(optional)))
    kept = {name: value for name, value in optional.items() if name != refused}
    if refused == "max_tokens" and "max_completion_tokens" in refusal:
        return {"max_completion_tokens": MAX_TOKENS} | kept
    return kept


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


def _read_advice(body: str, advisor: Advisor) -> Advice:
    completion = _parse_completion(body, advisor)
    if completion.finish_reason in ("length", "model_length"):
        if completion.text.startswith("{"):  # Any other JSON is a draft in unfinished reasoning.
            with suppress(UnusableAnswer):
                return parse_advice(completion.text)
        raise UnusableAnswer(
            "The model ran out of tokens before it finished its answer. "
            "Use a model that thinks less, or give a local one a larger context."
        )
    if completion.refusal or completion.finish_reason == "content_filter":
        problem = f"The model or its content filter declined to answer. {completion.refusal}"
        raise UnusableAnswer(_redact(problem, advisor))
    if not completion.text:
        raise UnusableAnswer("The model's answer is empty.")
    return parse_advice(completion.text)


def _parse_completion(body: str, advisor: Advisor) -> _Completion:
    if len(body.encode()) >= MAX_RESPONSE_BYTES:
        raise UnusableAnswer(f"The endpoint's response is too large: the limit is {MAX_RESPONSE_BYTES >> 20} MiB.")
    try:
        document = json.loads(body)
        if error := document.get("error"):  # A gateway may have sent its 200 before the model failed.
            detail = error.get("message", error) if isinstance(error, dict) else error
            raise NoAnswer(_redact(f"The endpoint reported an error: {detail}", advisor))
        choice = document["choices"][0]
        message = choice.get("message") or {}
        content = message.get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        return _Completion(text.strip(), str(choice.get("finish_reason")), str(message.get("refusal") or ""))
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise UnusableAnswer("The endpoint's answer isn't a chat completion. Check the base URL.") from None


def _redact(problem: str, advisor: Advisor) -> str:
    """An error response may quote the key."""
    return one_line(storable(redact_text(problem.replace(advisor.key, "•••") if advisor.key else problem)), 300)
