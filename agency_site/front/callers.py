"""Tells callers apart before Django has seen their request."""

import hashlib
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import parse_cookie

_MAX_KNOWN = 50_000
# Credentials that Django accepted on their latest use. This decides only where a request waits, never what it may do.
_known: OrderedDict[str, None] = OrderedDict()


@dataclass(frozen=True, slots=True)
class Caller:
    key: str
    """A digest of its token or session, or else its address."""
    address: str

    @classmethod
    def from_scope(cls, scope: Mapping[str, Any]) -> "Caller":
        address = scope["client"][0] if scope.get("client") else ""
        if scope["path"].startswith("/api/"):
            credential = _header(scope, b"authorization").rpartition(" ")[2]
        else:
            credential = parse_cookie(_header(scope, b"cookie")).get(settings.SESSION_COOKIE_NAME, "")
        return cls(hashlib.sha256(credential.encode()).hexdigest() if credential else address, address)

    @property
    def is_known(self) -> bool:
        return self.key in _known

    def remember(self, *, is_authenticated: bool) -> None:
        _known.pop(self.key, None)
        if is_authenticated and self.key != self.address:
            _known[self.key] = None
            if len(_known) > _MAX_KNOWN:
                _known.popitem(last=False)


def _header(scope: Mapping[str, Any], name: bytes) -> str:
    return b"; ".join(value for each, value in scope["headers"] if each == name).decode("latin-1")
