"""Recognise raster images by their bytes, including those that an agent's data holds as base64."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import filetype
import re2

LABEL = "[picture]"

# The raster formats that browsers display. SVG is left out, because it can run scripts.
_TYPES = ("image/png", "image/apng", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/bmp")
_HEAD = 44  # Enough base64 to tell the type.
# How those formats start in base64. RE2 finds this in a long text about 20 times as fast as `re`.
_START = re2.compile(
    rb"(?:^|[^\w+/-])((?:iVBORw0KGgo|/9j/|R0lGOD|UklGR|Qk[0-3][\w+/-]{5}AAAA|AAAA[\w+/-]{2}Z0eXB)[\w+/-]{32})"
)
_DATA_URL_PREFIX = re.compile(r"data:[\w.+/-]{0,80}(?:;[\w-]{1,20}=[\w.-]{1,80}){0,3};base64,\Z", re.ASCII)
_MAX_PREFIX = 400
# Base64 in full lines, as MIME and PEM wrap it, with perhaps a short last line; or on one line.
_BASE64 = re.compile(
    r"""(?:(?:[\w+/-]{76}|[\w+/-]{64}|[\w+/-]{60})\r?\n(?=[\w+/-]))++(?:[\w+/-]{1,76}+={0,2}(?![^\r\n"')\0]))?"""
    r"|[A-Za-z0-9_+/-]++={0,2}",
    re.ASCII,
)
_MARKDOWN_IMAGE = re.compile(r"!\[([^\[\]\n]{0,200})\]\(\[picture\]\)")
_MAX_PICTURES = 1_000  # In one text.


def picture_type(data: bytes) -> str | None:
    """Return the media type of a raster image, or None for any other bytes."""
    kind = filetype.image_match(data)
    if kind is None or kind.mime not in _TYPES:
        return None
    # The library checks only for "GIF" and "BM", which text can start with. A bitmap's reserved bytes are zero.
    if kind.mime == "image/gif" and data[3:6] not in (b"87a", b"89a"):
        return None
    return None if kind.mime == "image/bmp" and data[6:10] != bytes(4) else str(kind.mime)


@dataclass(frozen=True, slots=True)
class Picture:
    content_type: str
    encoded: str

    @property
    def size(self) -> int:
        return len(self.encoded.rstrip("=")) * 3 // 4

    def decode(self) -> bytes:
        return _decode(self.encoded)


@dataclass(frozen=True, slots=True)
class Found:
    """A picture's place in a text. `start` is before any `data:` prefix, and `base64_start` after it."""

    start: int
    base64_start: int
    end: int
    picture: Picture


def find_pictures(text: str) -> Iterator[Found]:
    """Find the data URLs and bare base64 that start as a picture does. Only that start is decoded."""
    if len(text) < _HEAD:
        return
    exact = text.encode("ascii", "replace")  # One byte a character, so offsets carry over.
    end = 0
    for _ in range(_MAX_PICTURES):
        if not (head := _START.search(exact, end)) or not (run := _BASE64.match(text, start := head.start(1))):
            return
        prefix = _DATA_URL_PREFIX.search(text, max(end, start - _MAX_PREFIX), start)
        end = start + len(run[0].rstrip())
        encoded = run[0].replace("\n", "").replace("\r", "")
        if content_type := picture_type(_decode(encoded[:_HEAD])):
            yield Found(prefix.start() if prefix else start, start, end, Picture(content_type, encoded))


def parse_picture(text: str) -> Picture | None:
    """Return the picture if the whole text is one, as a data URL or as bare base64."""
    found = next(find_pictures(text), None)
    return found.picture if found and not (text[: found.start].strip() or text[found.end :].strip()) else None


def split_pictures(text: str) -> list[str | Picture]:
    """Split a text into its pictures and the text around them."""
    parts: list[str | Picture] = []
    end = 0
    for found in find_pictures(text):
        parts += [text[end : found.start], found.picture]
        end = found.end
    if len(parts) == 2 and not (text[: found.start].strip() or text[end:].strip()):
        return parts[1:]
    return [part for part in (*parts, text[end:]) if part]


def extract_pictures(text: str) -> tuple[str, list[Picture]]:
    """Return the text with a label in place of each picture, and the pictures. A lone picture leaves no text."""
    parts = split_pictures(text)
    pictures = [part for part in parts if isinstance(part, Picture)]
    if not pictures:
        return text, []
    words = "".join(part if isinstance(part, str) else LABEL for part in parts)
    return ("" if len(parts) == 1 else _MARKDOWN_IMAGE.sub(_label_image, words)), pictures


def label_pictures(text: str) -> str:
    """Replace each picture's base64 with a label, even if the picture is cut short."""
    words, pictures = extract_pictures(text)
    return words or LABEL * len(pictures)


def pictures_in(document: Any) -> list[Picture]:
    """The pictures in a JSON value's strings."""
    pictures: list[Picture] = []
    pending = [document]
    for value in pending:
        if isinstance(value, str):
            pictures += (found.picture for found in find_pictures(value))
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
    return pictures


def _label_image(image: re.Match[str]) -> str:
    return f"{image[1]} {LABEL}".lstrip()


def _decode(encoded: str) -> bytes:
    digits = encoded.rstrip("=")
    # One digit left over, as in a picture that was cut short, is less than a byte.
    return base64.urlsafe_b64decode((digits[:-1] if len(digits) % 4 == 1 else digits) + "==")
