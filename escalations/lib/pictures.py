"""Recognise raster images by their bytes, including those that an agent's data holds as base64."""

import base64
import re
from dataclasses import dataclass

import filetype

# The raster formats that browsers display. SVG is left out, because it can run scripts.
_TYPES = ("image/png", "image/apng", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/bmp")
_DATA_URL_PREFIX = r"data:[\w.+/-]{0,80}(?:;[\w=.-]{1,80}){0,3};base64,"
_START = re.compile(rf"(?:{_DATA_URL_PREFIX})?(?=[\w+/-]{{44}})", re.ASCII)
_BASE64 = re.compile(r"[\w+/\r\n-]++={0,2}\s*", re.ASCII)
_DATA_URL = re.compile(rf"{_DATA_URL_PREFIX}[\w+/-]++={{0,2}}", re.ASCII)


def picture_type(data: bytes) -> str | None:
    """Return the media type of a raster image, or None for any other bytes."""
    kind = filetype.image_match(data)
    if kind is None or kind.mime not in _TYPES:
        return None
    # A bitmap's signature is only "BM", which text can start with. Its reserved bytes are zero.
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


def parse_picture(text: str) -> Picture | None:
    """Return the picture if the whole text is one, as a data URL or as bare base64. Only its start is decoded."""
    start = _START.match(text)
    if not start or not (content_type := picture_type(_decode(text[start.end() : start.end() + 44]))):
        return None
    if not _BASE64.fullmatch(text, start.end()):
        return None
    encoded = "".join(text[start.end() :].split())
    return None if len(encoded.rstrip("=")) % 4 == 1 else Picture(content_type, encoded)


def split_pictures(text: str) -> list[str | Picture]:
    """Split a text into its pictures and the text around them."""
    if picture := parse_picture(text):
        return [picture]
    parts: list[str | Picture] = []
    end = 0
    for match in _DATA_URL.finditer(text):
        if picture := parse_picture(match[0]):
            parts += [text[end : match.start()], picture]
            end = match.end()
    return [part for part in (*parts, text[end:]) if part]


def _decode(encoded: str) -> bytes:
    return base64.urlsafe_b64decode(encoded + "==")
