"""The values of JSON Schema's `format` that pages check.

Without extra packages, jsonschema skips date-time, duration, hostname and uri, checks time by draft 3's rule, and
takes any text with an @ for an email address.
"""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import time
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from jsonschema import FormatChecker

_TIME = r"\d\d:\d\d:\d\d(\.\d+)?"
_OFFSET = r"(Z|[+-]\d\d:[0-5]\d)"
_DURATION = r"-?P(?=.)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?"
_HOST_LABEL = r"(?!-)[a-zA-Z0-9-]{1,63}(?<!-)"
_URI = r"[a-zA-Z][a-zA-Z0-9+.-]*:([\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9a-fA-F]{2})+"
_BUILT_IN = FormatChecker(["date", "ipv4", "ipv6"])


@dataclass(frozen=True, slots=True)
class Format:
    noun: str
    example: str
    check: Callable[[str], object]  # Returns something false or raises, if the text doesn't conform.

    @property
    def hint(self) -> str:
        return f"{self.noun}, such as {self.example}"

    def accepts(self, value: Any) -> bool:
        try:
            return not isinstance(value, str) or bool(self.check(value))
        except (ValueError, ValidationError):
            return False


def _matches(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text, re.ASCII) is not None


def _is_time(text: str) -> bool:
    # RFC 3339 requires the offset, but pydantic and zod give this format to local times.
    return _matches(f"{_TIME}{_OFFSET}?", text.upper()) and time.fromisoformat(text.upper()).hour == int(text[:2])


def _is_date_time(text: str) -> bool:
    day, _, clock = text.upper().partition("T")
    return _BUILT_IN.conforms(day, "date") and _matches(_TIME + _OFFSET, clock) and _is_time(clock)


def _is_email(text: str) -> bool:
    validate_email(text)
    return True


def _is_hostname(text: str) -> bool:
    return len(text) <= 253 and all(_matches(_HOST_LABEL, label) for label in text.removesuffix(".").split("."))


def _is_uri(text: str) -> bool:
    # Not Django's URLValidator, which refuses urn:isbn:0451450523 and http://db/.
    parts = urlsplit(text)
    if parts.scheme in ("http", "https") and (not parts.hostname or parts.port == 0):  # `port` raises if it is bad.
        return False
    return _matches(_URI, text)


def _is_uuid(text: str, version: int | None = None) -> bool:
    uuid = UUID(text)
    return str(uuid) == text.lower() and version in (None, uuid.version)


FORMATS = {
    "date": Format("a date", "2026-03-31", partial(_BUILT_IN.conforms, format="date")),
    "date-time": Format("a date and time with a time zone", "2026-03-31T14:30:00Z", _is_date_time),
    "time": Format("a time", "14:30:00", _is_time),
    "duration": Format("an ISO 8601 duration", "P3D or PT1H30M", partial(_matches, _DURATION)),
    "email": Format("an email address", "name@example.com", _is_email),
    "hostname": Format("a host name", "db.example.com", _is_hostname),
    "uri": Format("a full URL", "https://example.com/page", _is_uri),
    "uuid": Format("a UUID", "3f2b8c1e-7a45-4d09-9c6e-51b0d2a7e834", _is_uuid),
    "ipv4": Format("an IPv4 address", "192.0.2.1", partial(_BUILT_IN.conforms, format="ipv4")),
    "ipv6": Format("an IPv6 address", "2001:db8::1", partial(_BUILT_IN.conforms, format="ipv6")),
    # pydantic's own.
    "uuid4": Format("a version 4 UUID", "3f2b8c1e-7a45-4d09-9c6e-51b0d2a7e834", partial(_is_uuid, version=4)),
    "ipvanyaddress": Format("an IP address", "192.0.2.1", ipaddress.ip_address),
}

CHECKER = FormatChecker(())
CHECKER.checkers = {name: (known.accepts, ()) for name, known in FORMATS.items()}


def format_of(schema: dict[str, Any]) -> Format | None:
    return FORMATS.get(str(schema.get("format")))
