"""Parse one attachment."""

import base64
import mimetypes
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_to_bytes

import filetype

from escalations.attachments.contents import Content, decode_text, mask_hidden, read_content, redact_file
from escalations.attachments.parsing.items import Item, Unusable, mask
from escalations.lib.json import codec
from escalations.lib.pictures import parse_picture, picture_type
from escalations.lib.redaction import MASK
from escalations.models.attachments import Blob

_DATA_URL = re.compile(
    r"\s*data:(?P<type>[\w.+-]{1,60}/[\w.+-]{1,120}|)(?P<options>(?:;[^,\n]{1,200})?),", re.IGNORECASE
)
_MEDIA_TYPE = re.compile(r"[a-z0-9][\w.+-]{0,60}/[a-z0-9][\w.+-]{0,120}", re.ASCII)
_BASE64_RUN = re.compile(r"[\w+/-]{16}[\w+/\r\n-]*+=*", re.ASCII)
_MAX_CHECKS = 10_000  # Of the encoded parts of unstored items. Any more are masked whole.
_TYPES = mimetypes.MimeTypes()  # Python's own table, which is the same on every machine.
_SHAPE = 'must be an object with `text` or `base64`, as in {"name": "run.log", "text": "…"}'


@dataclass(frozen=True, slots=True)
class NewAttachment:
    name: str
    content_type: str
    content: Content


def parse_attachment(item: Item, secrets: Sequence[str]) -> NewAttachment:
    sent, url_type = _take_content(item)
    content = read_content(sent, secrets)
    name = item.take_label("name", "filename", secrets=secrets)
    label = item.take("content_type", "mime_type", "media_type")
    claimed = _parse_media_type(label, secrets)
    if label and not claimed:
        item.unread["content_type"] = label
    content_type = _choose_type(content, claimed or _parse_media_type(url_type, secrets), name)
    return NewAttachment(name or f"attachment{_TYPES.guess_extension(content_type) or ''}", content_type, content)


def _take_content(item: Item) -> tuple[str | bytes, str | None]:
    """Return the content, and the type that a data URL gives it."""
    if isinstance(item.value, str) and (_DATA_URL.match(item.value) or parse_picture(item.value)):
        return _decode(item.value)
    if not isinstance(item.value, dict):
        raise Unusable(f"{_SHAPE}: Agency reads no path, and fetches no URL" if isinstance(item.value, str) else _SHAPE)
    encoded = item.take("base64")
    if encoded not in (None, ""):
        if not isinstance(encoded, str):
            raise Unusable("has a `base64` that isn't a string")
        return _decode(encoded)
    text = item.take("text")
    if text is None:
        if encoded == "":
            return b"", None
        if (url := item.take("url")) is None:
            raise Unusable(_SHAPE)
        if not (isinstance(url, str) and _DATA_URL.match(url)):
            raise Unusable("needs `text` or `base64`: Agency never fetches a URL, so put that in `links`")
        return _decode(url)
    if not isinstance(text, str):
        is_lines = isinstance(text, list) and all(isinstance(line, str) for line in text)
        lines = (line.removesuffix("\n") + "\n" for line in text) if is_lines else [codec.dumps(text, indent=2)]
        return "".join(lines), None
    if parse_picture(text) or _DATA_URL.match(text):
        with suppress(Unusable):
            return _decode(text)
    return text, None


def _decode(encoded: str) -> tuple[bytes, str | None]:
    """Read a data URL, or base64 that may be wrapped, URL-safe or unpadded."""
    url = _DATA_URL.match(encoded)
    if url:
        encoded = encoded[url.end() :]
        if "base64" not in url["options"].lower():
            return unquote_to_bytes(encoded.encode(errors="replace")), url["type"]
    letters = "".join(encoded.split()).rstrip("=")
    try:
        data = base64.b64decode(letters + "=" * (-len(letters) % 4), altchars="-_", validate=True)
    except ValueError:
        raise Unusable("has a `base64` that is cut short, or holds characters that base64 doesn't use") from None
    return data, url["type"] if url else None


def _parse_media_type(label: Any, secrets: Sequence[str]) -> str | None:
    if not isinstance(label, str):
        return None
    media_type = mask(label.partition(";")[0].strip(), secrets).lower()
    return media_type if _MEDIA_TYPE.fullmatch(media_type) else None


def _choose_type(content: Content, claimed: str | None, name: str) -> str:
    """A picture's bytes give its type. Nothing else may have a raster picture's type."""
    if content.kind == Blob.Kind.PICTURE:
        return str(picture_type(content.data))
    is_text = content.kind == Blob.Kind.TEXT
    by_name, compression = _TYPES.guess_type(f"/{name}")
    for label in (claimed, None if compression else by_name):
        if label and (label == "image/svg+xml" or not label.startswith("image/")):
            return label
    return "text/plain" if is_text else filetype.guess_mime(content.data) or "application/octet-stream"


def mask_unstored(items: list[Any], secrets: Sequence[str]) -> list[Any]:
    """Mask items for `extra`, whose own redaction can't see a secret in base64 or beside a colour code."""
    checks = iter(range(_MAX_CHECKS))

    def mask_run(run: re.Match[str]) -> str:
        if next(checks, None) is None:
            return MASK
        letters = "".join(run[0].split()).rstrip("=")
        text = decode_text(base64.urlsafe_b64decode(letters[: len(letters) - (len(letters) % 4 == 1)] + "=="))
        if text is None or (masked := redact_file(text, secrets)) == text:
            return run[0]
        return base64.b64encode(masked.encode(errors="surrogateescape")).decode()

    def mask_value(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: mask_value(each) for key, each in value.items()}
        if isinstance(value, list):
            return [mask_value(each) for each in value]
        if not isinstance(value, str):
            return value
        if "\x1b" in value or "\x00" in value:
            value = MASK if next(checks, None) is None else mask_hidden(value, secrets)
        return _BASE64_RUN.sub(mask_run, value)

    return [mask_value(item) for item in items]
