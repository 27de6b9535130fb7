"""Model fields that store arbitrary input on either database."""

import base64
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken
from django.db import models
from django.utils.crypto import salted_hmac

from escalations.lib.json import codec
from escalations.lib.text import storable

if TYPE_CHECKING:
    _Text = models.TextField[str, str]
    _Document = models.Field[Any, Any]
else:
    _Text = models.TextField
    _Document = models.Field

# For foreign keys from a report's rows to its queue and agent, which are never deleted. With a constraint,
# PostgreSQL would lock the same row for every concurrent report.
UNCHECKED: dict[str, Any] = {"db_constraint": False, "db_index": False}


class PlainTextField(_Text):
    """Text in which NUL and unpaired surrogates become U+FFFD, in lookups too."""

    def get_prep_value(self, value: Any) -> Any:
        value = super().get_prep_value(value)
        return value if value is None else storable(value)


class DocumentField(_Document):
    """Any JSON value, as text: `jsonb` would reorder keys and reject NUL. None is stored as NULL."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else codec.dumps(value)

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return None if value is None else codec.loads(value)


class EncryptedTextField(_Text):
    """A secret, encrypted with the installation's key. Under another key it reads as empty."""

    def get_prep_value(self, value: Any) -> Any:
        return _cipher().encrypt(storable(value).encode()).decode() if value else value

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        try:
            return _cipher().decrypt(value).decode() if value else value
        except InvalidToken:
            return ""


def _cipher() -> Fernet:
    key = salted_hmac("escalations.EncryptedTextField", "key", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
