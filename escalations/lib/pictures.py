"""Recognise raster images by their bytes, including those that an agent's data holds as base64."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass

import filetype
import re2

# The raster formats that browsers display. SVG is left out, because it can run scripts.
_TYPES = ("image/png", "image/apng", "image/jpeg", "image/gif", "image/webp", "image/avif", "image/bmp")
_DATA_URL_PREFIX = r"data:[\w.+/-]{0,80}(?:;[\w=.-]{1,80}){0,3};base64,"
_START = re.compile(rf"(?:{_DATA_URL_PREFIX})?(?=[\w+/-]{{44}})", re.ASCII)
_BASE64 = re.compile(r"[\w+/\r\n-]++={0,2}\s*", re.ASCII)
# How each of those formats starts in base64.
SIGNATURE = r"iVBORw0KGgo|/9j/|R0lGOD[dl]|UklGR|Qk[0-3][\w+/-]{5}AAAA|AAAA[\w+/-]{2}Z0eXBhdml"
# Full lines of base64 as MIME and PEM wrap it, then perhaps a last short one; or base64 on one line.
_RUN = r"(?:(?:[\w+/-]{76}|[\w+/-]{64}|[\w+/-]{60})\r?\n){2,}+(?:[\w+/-]++={0,2}(?![^\r\n\"')]))?|[\w+/-]{44,}+={0,2}"
_EMBEDDED = re.compile(rf"(?:{_DATA_URL_PREFIX}|(?<![\w+/-]))(?={SIGNATURE})({_RUN})", re.ASCII)
_ANY_SIGNATURE = re2.compile(SIGNATURE.encode())
_MARKDOWN_IMAGE = re.compile(r"!\[([^\[\]\n]{0,200})\]\(\[picture\]\)")
LABEL = "[picture]"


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
    for match in _find_embedded(text):
        if picture := parse_picture(match[0]):
            parts += [text[end : match.start()], picture]
            end = match.end()
    return [part for part in (*parts, text[end:]) if part]


def extract_pictures(text: str) -> tuple[str, list[Picture]]:
    """Return the text with a label in place of each picture, and the pictures. A lone picture leaves no text."""
    parts = split_pictures(text)
    pictures = [part for part in parts if isinstance(part, Picture)]
    if len(pictures) == len(parts):
        return "", pictures
    return label_pictures(text), pictures


def label_pictures(text: str) -> str:
    """Replace each picture's base64 with a label, even if the picture is cut short."""
    if not _may_hold_picture(text):
        return text
    labelled = _EMBEDDED.sub(lambda match: LABEL if picture_type(_decode(match[1][:44])) else match[0], text)
    return _MARKDOWN_IMAGE.sub(lambda image: f"{image[1]} {LABEL}".lstrip(), labelled)


def _find_embedded(text: str) -> Iterable[re.Match[str]]:
    return _EMBEDDED.finditer(text) if _may_hold_picture(text) else ()


def _may_hold_picture(text: str) -> bool:
    """RE2 rules out a long log about 20 times as fast as the full pattern does."""
    return len(text) >= 44 and _ANY_SIGNATURE.search(text.encode("ascii", "replace")) is not None


def _decode(encoded: str) -> bytes:
    return base64.urlsafe_b64decode(encoded + "==")
