"""JSON and text log formatters. Both omit exception messages, which may quote an agent."""

import json
import logging
import sqlite3
import traceback
from datetime import UTC, datetime
from typing import Any

import psycopg
from django import db

from agency_site.logs import requests
from escalations.lib.redaction import redact_text

# Their messages describe the machine, not data, so they are safe to log.
_SAFE_ERRORS = (db.OperationalError, db.InterfaceError, psycopg.OperationalError, sqlite3.OperationalError)


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        del fields["logger"]
        words = [fields.pop("time")[11:19], fields.pop("level").upper(), fields.pop("message")]
        stack = fields.pop("traceback", [])
        return "\n  ".join([" ".join([*words, *(f"{name}={value}" for name, value in fields.items())]), *stack])


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    request_fields = getattr(record, "request_fields", None)
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": record.msg if request_fields else _message(record),
    }
    if request_fields:
        return fields | {name: value for name, value in request_fields.items() if value is not None}
    extra = {
        "request_id": trace.id if (trace := requests.current.get()) else None,
        "repeats": getattr(record, "repeats", None),
        "traceback": _traceback(record.exc_info[1]) if record.exc_info else None,
    }
    return fields | {name: value for name, value in extra.items() if value}


def _message(record: logging.LogRecord) -> str:
    if record.name.startswith("django.") and hasattr(record, "request"):
        return "The request failed."  # Django's message includes the path.
    message = record.getMessage()
    for error in (record.exc_info and record.exc_info[1], *(record.args or ())):
        if isinstance(error, BaseException):
            quoted = repr(error) if repr(error) in message else str(error)
            message = message.replace(quoted, _describe(error)) if quoted else message
    return redact_text(message.strip())


def _describe(error: BaseException) -> str:
    name = type(error).__qualname__
    if isinstance(error, _SAFE_ERRORS):
        return f"{name}: {redact_text(str(error).partition(chr(10))[0])}"
    return f"{name}: {error.strerror}" if isinstance(error, OSError) and error.errno else name


def _traceback(error: BaseException | None) -> list[str]:
    """Format a traceback, root cause first, as Python does."""
    lines: list[str] = []
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        frames = traceback.walk_tb(error.__traceback__)
        locations = [f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in frames]
        lines[:0] = [*locations, _describe(error)]
        error = error.__cause__ or error.__context__
    return lines
