"""The HTTP layer: the server's URL and token, timeouts, retries and error messages."""

import logging
import os
import re
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

import httpx

from ._errors import retry_after_seconds
from ._exceptions import Refused, Unreachable
from ._io import IO, rng
from ._json import dumps
from ._types import Json

logger = logging.getLogger("agency_client")

INITIAL_BACKOFF_SECONDS = 0.25
MAX_BACKOFF_SECONDS = 15.0
READ_TIMEOUT_SECONDS = 30.0
CONNECT_TIMEOUT_SECONDS = 10.0
MIN_TIMEOUT_SECONDS = 5.0


def server_url(url: str | None) -> str:
    """Validate `url` (default: `AGENCY_URL`) and return it without a trailing slash or `/api/v1`."""
    text = str(url or os.environ.get("AGENCY_URL", "")).strip()
    if not text:
        raise ValueError("Agency's address is missing: pass `url`, or set AGENCY_URL.")
    if re.match(r"(localhost|127\.0\.0\.1|\[::1\])([:/]|$)", text):
        text = f"http://{text}"
    try:
        parsed = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise ValueError(f"Agency's address is not a URL: {error}.") from None
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise ValueError("Agency's address must begin with http:// or https://, as in https://agency.example.com.")
    path = parsed.path.rstrip("/").removesuffix("/api/v1")
    return f"{parsed.scheme}://{parsed.netloc.decode()}{path}"


def bearer_token(token: str | None) -> str:
    """Validate `token` (default: `AGENCY_TOKEN`) and return it without a "Bearer " prefix."""
    text = (token or os.environ.get("AGENCY_TOKEN", "")).strip().removeprefix("Bearer ")
    if not text:
        raise ValueError("The token is missing: pass `token`, or set AGENCY_TOKEN. `agency token create` makes one.")
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("The token holds a space or a character outside ASCII. Check how it was copied.")
    return text


@dataclass(frozen=True)
class Http:
    io: IO
    url: str
    token: str = field(repr=False)
    retry_seconds: float

    async def get(self, path: str, *, retry_seconds: float | None = None, **params: Any) -> Json:
        seconds = self.retry_seconds if retry_seconds is None else retry_seconds
        request = self._build_request("GET", path, seconds, params=params)
        return self._parse_response(await self._send(request, seconds))

    async def download(self, path: str) -> bytes:
        response = await self._send(self._build_request("GET", path, self.retry_seconds), self.retry_seconds)
        if not response.is_success:
            self._parse_response(response)  # Raises `Refused`.
        return response.content

    async def post(self, path: str, body: Json, key: str | None = None) -> Json:
        request = self._build_request("POST", path, self.retry_seconds, content=dumps(body))
        request.headers.update({"Content-Type": "application/json", "Idempotency-Key": key or uuid.uuid4().hex})
        return self._parse_response(await self._send(request, self.retry_seconds))

    def _build_request(
        self, method: str, path: str, seconds: float, params: Json | None = None, content: bytes | None = None
    ) -> httpx.Request:
        max_timeout = max(seconds, MIN_TIMEOUT_SECONDS)
        wait = (params or {}).get("wait", 0)
        read_timeout = max(min(max_timeout, wait + READ_TIMEOUT_SECONDS), wait + MIN_TIMEOUT_SECONDS)
        timeout = httpx.Timeout(read_timeout, connect=min(max_timeout, CONNECT_TIMEOUT_SECONDS))
        return httpx.Request(
            method,
            f"{self.url}/api/v1{path}",
            params=params,
            content=content,
            headers={"Authorization": f"Bearer {self.token}", "User-Agent": "agency-client"},
            extensions={"timeout": timeout.as_dict()},
        )

    async def _send(self, request: httpx.Request, seconds: float) -> httpx.Response:
        """Send the request, retrying with backoff and the same idempotency key for up to `seconds`."""
        deadline = time.monotonic() + seconds
        backoff = INITIAL_BACKOFF_SECONDS
        while True:
            delay = rng.uniform(backoff / 2, backoff)
            try:
                response = await self.io.send(request)
            except httpx.RequestError as error:
                failure = f"{type(error).__name__}: {error}"
                if "CERTIFICATE_VERIFY_FAILED" in failure or "WRONG_VERSION_NUMBER" in failure:
                    raise Unreachable(f"No secure connection to Agency at {self.url} ({failure}).") from error
            else:
                if not (response.is_server_error or response.status_code in (408, 429)):
                    return response
                failure = f"HTTP {response.status_code}"
                delay = max(delay, self.io.jitter(retry_after_seconds(response.headers) or 0))
            if (remaining := deadline - time.monotonic()) <= 0:
                raise Unreachable(f"Agency at {self.url} didn't answer ({failure}).")
            delay = min(delay, MAX_BACKOFF_SECONDS, remaining)
            logger.warning("Agency at %s didn't answer (%s). Trying again in %.1f s.", self.url, failure, delay)
            await self.io.sleep(delay)
            backoff = min(backoff * 2, MAX_BACKOFF_SECONDS)

    def _parse_response(self, response: httpx.Response) -> Json:
        """Return the JSON object of a successful response. Raise `Refused` for anything else."""
        try:
            body = response.json()
        except ValueError:
            body = None
        if response.is_success and isinstance(body, dict):
            return body
        problem = body if isinstance(body, dict) else {}
        status = response.status_code
        raise Refused(f"Agency at {self.url} answered {status}: {_error_message(response, problem)}", status, problem)


def _error_message(response: httpx.Response, problem: Json) -> str:
    if response.status_code == 401:
        return "the token is wrong or revoked. Check `token` or AGENCY_TOKEN."
    if response.has_redirect_location:
        return f"a redirect to {response.headers['location']}. Use the server's final address."
    if response.status_code == 413 and not problem:
        return "the report is too large."
    if not problem:
        return "this is not the API's JSON. Check the address."
    detail = str(problem.get("detail") or problem.get("title") or problem)
    errors = [error for error in problem.get("errors") or () if isinstance(error, dict)]
    field_errors = "; ".join(_field_error(error, detail) for error in errors)
    return f"{detail} ({field_errors})" if field_errors else detail


def _field_error(error: Json, detail: str) -> str:
    pointer = error.get("pointer")
    message = str(error.get("detail"))
    return f"at {pointer}" if message in detail else f"at {pointer}: {message}"
