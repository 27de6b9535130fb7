"""Masks the secrets in a JSON value, recognised by their text or by their key or position."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .patterns import KEY_KINDS, PLAIN_KEYS, SECRET_FLAG, TOKEN_KINDS
from .text import MASK, redact_each, redact_text

_SECRET_ENDINGS = (
    *("password", "passwords", "passwd", "passphrase", "passcode", "pwd", "secret", "secrets", "secret_key_base"),
    *("credential", "credentials", "authorization", "cookie", "cookies", "token"),
    *(f"{owner}_pass" for owner in ("db", "smtp", "mail", "user", "admin")),
    *(f"{kind}{gap}{word}" for kind in KEY_KINDS for gap in ("", "_") for word in ("key", "keys")),
)
_LAST_LETTERS = frozenset(ending[-3:] for ending in _SECRET_ENDINGS)
_PLAIN_NAME = re.compile(rf"(?:^|_)(?:{'|'.join(TOKEN_KINDS)})_token\Z|^(?:old)?pwd\Z")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_HEADERS = frozenset(
    spelling
    for name in ("authorization", "proxy-authorization", "x-api-key", "api-key", "cookie", "set-cookie")
    for spelling in (name, name.title())
)
_SCHEMA_TYPES = ("string", "integer", "number", "boolean", "array", "object")


def redact(value: Any) -> Any:
    """Return the value with its secrets masked. Parts without secrets may be shared, not copied."""
    keys, strings = _collect(value)
    masked = redact_each([*keys, *strings])
    names = {key for key in keys if key[-3:].lower() in _LAST_LETTERS and _is_secret_name(masked.get(key, key))}
    flags = {text for text in strings if text[:2] == "--" and SECRET_FLAG.fullmatch(text)}
    if not (masked or names or flags or "value" in keys or not _HEADERS.isdisjoint(strings)):
        return value
    return _Masker(masked, names, flags, masks_keys=not keys.isdisjoint(masked)).copy(value)


def redact_schema(schema: Any) -> Any:
    """Mask a JSON Schema's text, and any values that it gives for a secret. Its keys only name secrets."""

    def mask_values(part: Any, is_secret: bool) -> Any:
        if isinstance(part, list):
            return [mask_values(item, is_secret) for item in part]
        if not isinstance(part, dict):
            return part
        is_secret = is_secret or part.get("format") == "password"
        copy = {}
        for keyword, item in part.items():
            if keyword in ("default", "const", "example", "examples"):
                copy[keyword] = redact({"secret": item})["secret"] if is_secret else redact(item)
            elif keyword in ("properties", "$defs", "definitions") and isinstance(item, dict):
                copy[keyword] = {
                    name: mask_values(each, is_secret or _is_secret_name(name)) for name, each in item.items()
                }
            else:
                copy[keyword] = mask_values(item, is_secret)
        return copy

    return rewrite(mask_values(schema, is_secret=False), redact_text)


def rewrite(value: Any, mask: Callable[[str], str]) -> Any:
    """Apply `mask` to the value's keys and strings."""
    keys, strings = _collect(value)
    masked = redact_each([*keys, *strings], mask)
    return _Masker(masked, set(), set(), masks_keys=not keys.isdisjoint(masked)).copy(value) if masked else value


def _collect(value: Any) -> tuple[set[str], list[str]]:
    keys: set[str] = set()
    strings: list[str] = []
    pending = [value]
    for item in pending:
        if isinstance(item, str):
            strings.append(item)
        elif isinstance(item, dict):
            keys.update(item)
            pending += item.values()
        elif isinstance(item, list):
            pending += item
    return keys, strings


def _is_secret_name(name: Any) -> bool:
    if not isinstance(name, str) or len(name) > 80 or name.count(" ") > 2:
        return False
    if name == "pwd":  # In capitals it is the working directory.
        return True
    if name.endswith("_KEY"):
        return not name.endswith(PLAIN_KEYS)
    words = name.replace("-", "_").replace(" ", "_").replace(".", "_")
    return words.lower().endswith(_SECRET_ENDINGS) and not _PLAIN_NAME.search(_HUMP.sub("_", words).lower())


@dataclass(slots=True)
class _Masker:
    masked: dict[str, str]
    names: set[str]
    flags: set[str]
    masks_keys: bool

    def copy(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.masked.get(value, value)
        if isinstance(value, dict):
            return self._copy_object(value) if value else value
        if isinstance(value, list):
            return self._copy_list(value) if value else value
        return value

    def _copy_object(self, value: dict[str, Any]) -> dict[str, Any]:
        copy = {}
        for key, item in value.items():
            copy[key] = self._hide(item) if key in self.names else self.copy(item)
        if "value" in value and _is_secret_name(value.get("name") or value.get("key")):
            copy["value"] = self._hide(value["value"])
        return self._mask_keys(copy) if self.masks_keys else copy

    def _copy_list(self, value: list[Any]) -> list[Any]:
        if len(value) == 2 and isinstance(value[0], str) and value[0] in _HEADERS and isinstance(value[1], str):
            return [value[0], value[1] if value[1] in _HEADERS else self._hide(value[1])]
        copy = list(map(self.copy, value))
        if self.flags:
            for index, item in enumerate(value[:-1]):
                if isinstance(item, str) and item in self.flags and not str(value[index + 1]).startswith("--"):
                    copy[index + 1] = self._hide(value[index + 1])
        return copy

    def _hide(self, value: Any) -> Any:
        """Mask everything in a secret's position, except a JSON Schema, which only describes one."""
        if isinstance(value, list):
            return [self._hide(item) for item in value]
        if isinstance(value, dict):
            if value.get("type") in _SCHEMA_TYPES and "value" not in value:
                return self.copy(value)
            return self._mask_keys({key: self._hide(item) for key, item in value.items()})
        return value if value is None or value == "" or isinstance(value, bool) else MASK

    def _mask_keys(self, value: dict[str, Any]) -> dict[str, Any]:
        """Mask the keys, numbering any that would collide."""
        copy: dict[str, Any] = {}
        seen: Counter[str] | None = None
        for key, item in value.items():
            masked = self.masked.get(key, key)
            name = masked
            while name != key and (name in copy or name in value):
                seen = seen or Counter()
                seen[masked] += 1
                name = f"({seen[masked] + 1}) {masked}"
            copy[name] = item
        return copy
