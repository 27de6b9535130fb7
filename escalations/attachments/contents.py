"""Judge an attachment by its bytes, and redact it if it is text. This is slow, so call it outside any transaction."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import filetype

from escalations.lib.exceptions import Invalid, InvalidJSON
from escalations.lib.json.parsing import parse_text
from escalations.lib.logs import LogExcerpt, excerpt_log
from escalations.lib.pictures import picture_type
from escalations.lib.redaction import MASK, find_secrets, mask_echoes, redact_text
from escalations.lib.redaction.text import secret_spans
from escalations.lib.redaction.unseen import ESCAPES_AND_NULS, Span, find_without
from escalations.models.attachments import Blob

# Control characters that a terminal doesn't use, and the surrogates that stand for invalid bytes.
_NOT_TEXT = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f\x7f\udc80-\udcff]")
_MAX_NOT_TEXT = 0.3  # Of a text's characters. Compressed or random bytes have over 0.5.
_SAMPLE = 16_000
_HEADER = 128


@dataclass(frozen=True, slots=True)
class Content:
    kind: Blob.Kind
    data: bytes = field(repr=False)
    digest: str
    excerpt: LogExcerpt | None


def read_content(sent: str | bytes, secrets: Sequence[str]) -> Content:
    """`secrets` are values that were recognised elsewhere in the report."""
    text = sent if isinstance(sent, str) else decode_text(sent)
    excerpt = None
    if text is None:
        assert isinstance(sent, bytes)
        kind = Blob.Kind.PICTURE if picture_type(sent) else Blob.Kind.BINARY
        data = sent
    else:
        kind = Blob.Kind.TEXT
        # Invalid bytes are put back, so a file without secrets is stored as it came.
        data = redact_file(text, secrets).encode(errors="replace" if text is sent else "surrogateescape")
        excerpt = excerpt_log(Blob(data=data).text)
    return Content(kind, data, hashlib.sha256(data).hexdigest(), excerpt)


def decode_text(data: bytes) -> str | None:
    """Decode the bytes, or return None if they are a picture or another binary file."""
    text = data.decode(errors="surrogateescape")
    # A signature alone isn't enough, because a log can start with "GIF" or "MZ".
    if data.startswith(b"%PDF-") or (_NOT_TEXT.search(text, 0, _HEADER) and filetype.guess(data)):
        return None
    sample = text if len(text) <= 2 * _SAMPLE else text[:_SAMPLE] + text[-_SAMPLE:]
    rest, faults = _NOT_TEXT.subn("", sample.replace("\x00", ""))  # NULs pad logs, and are half of UTF-16.
    return text if faults <= (len(rest) + faults) * _MAX_NOT_TEXT else None


def redact_file(text: str, secrets: Sequence[str]) -> str:
    with suppress(Invalid, InvalidJSON):  # JSON's structure marks secrets that its text doesn't.
        document, _ = parse_text(text.removeprefix("\ufeff"))
        secrets = sorted([*secrets, *find_secrets(document)], key=len, reverse=True)
    return str(mask_echoes(redact_text(mask_hidden(text, secrets)), secrets))


def mask_hidden(text: str, secrets: Sequence[str]) -> str:
    """Mask the secrets that a reader would see, but that a colour code or a NUL hides from the patterns."""
    return "".join(_masked_pieces(text, secrets)) if "\x1b" in text or "\x00" in text else text


def _masked_pieces(text: str, secrets: Sequence[str]) -> Iterator[str]:
    def find(seen: str) -> list[Span]:
        return secret_spans(seen) + [match.span() for each in secrets for match in re.finditer(re.escape(each), seen)]

    position = 0
    for start, end in sorted(find_without(ESCAPES_AND_NULS, text, find)):
        if start >= position:
            yield text[position:start]
            # A mask has NULs between its letters if its secret had, so that a file in UTF-16 stays valid.
            yield "\x00".join(MASK) if "\x00" in text[start:end] else MASK
        position = max(position, end)
    yield text[position:]
