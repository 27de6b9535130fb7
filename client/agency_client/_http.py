"""Requests to the server: where they go, how they are repeated, and what a refusal says."""

import logging
import os
import random
import re
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

import httpx

from ._errors import stated_wait
from ._exceptions import Refused, Unreachable
from ._io import IO
from ._json import dumps
from ._types import Json

logger = logging.getLogger("agency_client")

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 15.0
ANSWER_SECONDS = 30.0
CONNECT_SECONDS = 10.0
SHORTEST_PATIENCE = 5.0


def server_url(url: str | None) -> str:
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
        return await self._send(self._request("GET", path, seconds, params=params), seconds)

    async def post(self, path: str, body: Json, key: str | None = None) -> Json:
        request = self._request("POST", path, self.retry_seconds, content=dumps(body))
        request.headers.update({"Content-Type": "application/json", "Idempotency-Key": key or uuid.uuid4().hex})
        return await self._send(request, self.retry_seconds)

    def _request(
        self, method: str, path: str, seconds: float, params: Json | None = None, content: bytes | None = None
    ) -> httpx.Request:
        patience = max(seconds, SHORTEST_PATIENCE)
        wait = (params or {}).get("wait", 0)
        read = max(min(patience, wait + ANSWER_SECONDS), wait + SHORTEST_PATIENCE)
        timeout = httpx.Timeout(read, connect=min(patience, CONNECT_SECONDS))
        return httpx.Request(
            method,
            f"{self.url}/api/v1{path}",
            params=params,
            content=content,
            headers={"Authorization": f"Bearer {self.token}", "User-Agent": "agency-client"},
            extensions={"timeout": timeout.as_dict()},
        )

    async def _send(self, request: httpx.Request, seconds: float) -> Json:
        """Repeat the request, with the same idempotency key, until it is answered or the time is up."""
        deadline, ceiling = time.monotonic() + seconds, FIRST_PAUSE
        while True:
            pause = random.uniform(ceiling / 2, ceiling)
            try:
                response = await self.io.send(request)
            except httpx.RequestError as error:
                trouble = f"{type(error).__name__}: {error}"
                if "CERTIFICATE_VERIFY_FAILED" in trouble or "WRONG_VERSION_NUMBER" in trouble:
                    raise Unreachable(f"No secure connection to Agency at {self.url} ({trouble}).") from error
            else:
                if not (response.is_server_error or response.status_code in (408, 429)):
                    return self._read(response)
                trouble = f"HTTP {response.status_code}"
                pause = max(pause, stated_wait(response.headers) or 0)
            if (left := deadline - time.monotonic()) <= 0:
                raise Unreachable(f"Agency at {self.url} didn't answer ({trouble}).")
            pause = min(pause, LONGEST_PAUSE, left)
            logger.warning("Agency at %s didn't answer (%s). Trying again in %.1f s.", self.url, trouble, pause)
            await self.io.sleep(pause)
            ceiling = min(ceiling * 2, LONGEST_PAUSE)

    def _read(self, response: httpx.Response) -> Json:
        try:
            body = response.json()
        except ValueError:
            body = None
        if response.is_success and isinstance(body, dict):
            return body
        problem = body if isinstance(body, dict) else {}
        status = response.status_code
        raise Refused(f"Agency at {self.url} answered {status}: {_explain(response, problem)}", status, problem)


def _explain(response: httpx.Response, problem: Json) -> str:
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
    places = "; ".join(_place(error, detail) for error in errors)
    return f"{detail} ({places})" if places else detail


def _place(error: Json, detail: str) -> str:
    pointer, fault = error.get("pointer"), str(error.get("detail"))
    return f"at {pointer}" if fault in detail else f"at {pointer}: {fault}"
