"""An exception as a report's `error`. SDKs are recognised by their attributes, so none is imported."""

import math
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from types import ModuleType
from typing import Any, TypeVar

from ._trimming import shorten
from ._types import Json

T = TypeVar("T")
Modules = str | ModuleType | Sequence[str | ModuleType]

MAX_MESSAGE = 20_000
MAX_TRACEBACK = 100_000
MAX_BODY = 2_000

# Where httpx, requests, aiohttp, urllib and the SDKs of OpenAI, Anthropic, Google and AWS keep each fact.
STATUS_PATHS = (
    "status_code",
    "response.status_code",
    "response.ResponseMetadata.HTTPStatusCode",
    "http_status",
    "status",
    "code",
)
CODE_PATHS = (
    "code",
    "body.error.code",
    "body.code",
    "response.Error.Code",
    "body.error.type",
    "body.type",
    "status",
    "sqlstate",
)
BODY_CODE_PATHS = ("error.code", "error.status", "error.type", "code")
HEADER_PATHS = ("response.headers", "headers", "response.ResponseMetadata.HTTPHeaders")


@dataclass(frozen=True)
class Phases:
    """The modules that the user named as their own processing, and as API calls."""

    local: tuple[str, ...]
    api: tuple[str, ...]


def module_names(modules: Modules) -> tuple[str, ...]:
    if isinstance(modules, str):
        return (modules,)
    if isinstance(modules, ModuleType):
        return (modules.__name__,)
    return tuple(name for module in modules for name in module_names(module))


def describe(exception: BaseException, phases: Phases) -> Json:
    chain = list(_chain(exception, set()))
    status = _first(_status(link) for link in chain)
    message, trace = _text(exception), "".join(traceback.format_exception(exception))
    link = _first(link for link in chain if _unquoted_body(link))
    if link is not None and not any(_quotes_body(link) for link in chain):
        # In the traceback too, and under its own exception: there triage looks for the root cause.
        said, body = f"{type(link).__name__}: {_text(link)}\n", _unquoted_body(link)
        trace = trace.replace(said, f"{said}{body}\n", 1)
        message = message if body in message else f"{message}\n{body}"
    error = {
        "type": type(exception).__name__,
        "message": shorten(message, MAX_MESSAGE),
        "status_code": status,
        "code": _first(_code(link) for link in chain),
        "retry_after_seconds": _first(_retry_after(link) for link in chain),
        "traceback": shorten(trace, MAX_TRACEBACK),
        "phase": _phase(chain, phases, status),
    }
    return {name: value for name, value in error.items() if value is not None}


def _chain(exception: BaseException | None, seen: set[int]) -> Iterator[BaseException]:
    """The exception, its causes, and the members of its groups."""
    while exception is not None and id(exception) not in seen:
        seen.add(id(exception))
        yield exception
        if isinstance(exception, BaseExceptionGroup):
            for member in exception.exceptions:
                yield from _chain(member, seen)
        exception = exception.__cause__ if exception.__suppress_context__ else exception.__context__


def _first(values: Iterable[T | None]) -> T | None:
    return next((value for value in values if value is not None), None)


def _find(value: Any, path: str) -> Any:
    try:
        for name in path.split("."):
            value = value[name] if isinstance(value, Mapping) else getattr(value, name)
    except Exception:  # Properties of other libraries raise what they like, such as on an unread stream.
        return None
    return value


def _text(exception: BaseException) -> str:
    with suppress(Exception):
        return str(exception) or type(exception).__name__
    return type(exception).__name__


def _unquoted_body(exception: BaseException) -> str:
    """raise_for_status() leaves out the body, which is where a provider says what is wrong."""
    body = _find(exception, "response.text")
    if not isinstance(body, str) or body.strip() in _text(exception):
        return ""
    return shorten(body.strip(), MAX_BODY)


def _quotes_body(exception: BaseException) -> bool:
    """SDKs put what they could parse into their own message."""
    return any(isinstance(_find(exception, name), Mapping) for name in ("body", "details"))


def _status(exception: BaseException) -> int | None:
    # A bare `code` or `status` is as often an exit status, so it counts only beside a response.
    over_http = any(_find(exception, name) is not None for name in ("response", "headers", "grpc_status_code"))
    found = (_find(exception, path) for path in STATUS_PATHS if over_http or path not in ("status", "code"))
    # An error in the middle of a stream comes with a 200, which says nothing about it.
    return _first(int(status) for status in found if isinstance(status, int) and 300 <= status <= 599)


def _code(exception: BaseException) -> str | None:
    found = [_find(exception, path) for path in CODE_PATHS]
    with suppress(Exception):
        body = _find(exception, "response").json()
        found += [_find(body, path) for path in BODY_CODE_PATHS]
    return _first(code for code in found if isinstance(code, str) and 0 < len(code) <= 100 and code != "error")


def _retry_after(exception: BaseException) -> float | None:
    return _first(stated_wait(_find(exception, path)) for path in HEADER_PATHS)


def stated_wait(headers: Any) -> float | None:
    """The seconds that `Retry-After` (a number or a date) or `Retry-After-Ms` asks for."""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        values = {name.lower(): value for name, value in headers.items()}
        if "retry-after-ms" in values:
            seconds = float(values["retry-after-ms"]) / 1000
        else:
            seconds = _seconds(values["retry-after"])
        return max(seconds, 0.0) if math.isfinite(seconds) else None
    return None


def _seconds(value: str) -> float:
    with suppress(ValueError):
        return float(value)
    moment = parsedate_to_datetime(value)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()


def _phase(chain: list[BaseException], phases: Phases, status: int | None) -> str | None:
    if _shutting_down(chain):
        return "shutdown"
    frames = [frame for link in chain for frame, _ in traceback.walk_tb(link.__traceback__)]
    modules = {str(frame.f_globals.get("__name__")) for frame in frames}
    if _any_within(modules, phases.api):
        return "api"
    if _any_within(modules, phases.local):
        return "local"
    return "api" if status else None


def _shutting_down(chain: list[BaseException]) -> bool:
    if sys.is_finalizing() or not threading.main_thread().is_alive():
        return True
    return isinstance(chain[0], KeyboardInterrupt | SystemExit) or any(
        isinstance(link, RuntimeError) and "interpreter shutdown" in repr(link.args) for link in chain
    )


def _any_within(modules: set[str], packages: tuple[str, ...]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for module in modules for package in packages)
