"""A record as a line of JSON, or as text. An exception's message may quote an agent, so neither shows one."""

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

# These speak of the machine, not of data.
_QUOTABLE = (db.OperationalError, db.InterfaceError, psycopg.OperationalError, sqlite3.OperationalError)


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        del fields["logger"]
        words = [fields.pop("time")[11:19], fields.pop("level").upper(), fields.pop("message")]
        below = fields.pop("traceback", [])
        return "\n  ".join([" ".join([*words, *(f"{name}={value}" for name, value in fields.items())]), *below])


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    facts = getattr(record, "facts", None)
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": record.msg if facts else _message(record),
    }
    if facts:
        return fields | {name: value for name, value in facts.items() if value is not None}
    more = {
        "request_id": trace.id if (trace := requests.current.get()) else None,
        "repeats": getattr(record, "repeats", None),
        "traceback": _traceback(record.exc_info[1]) if record.exc_info else None,
    }
    return fields | {name: value for name, value in more.items() if value}


def _message(record: logging.LogRecord) -> str:
    if record.name.startswith("django.") and hasattr(record, "request"):
        return "The request failed."  # Django's own words hold the path.
    message = record.getMessage()
    for error in (record.exc_info and record.exc_info[1], *(record.args or ())):
        if isinstance(error, BaseException):
            quoted = repr(error) if repr(error) in message else str(error)
            message = message.replace(quoted, _describe(error)) if quoted else message
    return redact_text(message.strip())


def _describe(error: BaseException) -> str:
    name = type(error).__qualname__
    if isinstance(error, _QUOTABLE):
        return f"{name}: {redact_text(str(error).partition(chr(10))[0])}"
    return f"{name}: {error.strerror}" if isinstance(error, OSError) and error.errno else name


def _traceback(error: BaseException | None) -> list[str]:
    """The first cause first, as Python prints it."""
    lines: list[str] = []
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        frames = traceback.walk_tb(error.__traceback__)
        places = [f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}" for frame, line in frames]
        lines[:0] = [*places, _describe(error)]
        error = error.__cause__ or error.__context__
    return lines
