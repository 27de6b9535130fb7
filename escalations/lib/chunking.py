"""Content-defined chunking: two texts split at the same places wherever they have a long passage in common."""

import re
from collections.abc import Iterator

_WINDOW = 256  # No shorter than the smallest chunk, so that text which every message repeats can't decide the cuts.
_MULTIPLIER = 0x9E3779B97F4A7C15
_LARGE_SIZE = 2 << 20
# The smallest and largest chunk, and the hashes that end one. Chunks average 1 KB, or 10 KB in a large text.
_FINE = (256, 4_096, re.compile(rb"\x01[\x00-\x3f]"))
_COARSE = (2_048, 32_768, re.compile(rb"\x01[\x00-\x07]"))
_FALLBACK = re.compile(rb"[\x01-\x04]")  # Repetitive text has too few different hashes to match the others.
_CONTINUATION_BYTES = re.compile(rb"[\x80-\xbf]+")


def split(data: bytes) -> Iterator[bytes]:
    """Split UTF-8 text, never inside a character."""
    smallest, largest, boundary = _FINE if len(data) < _LARGE_SIZE else _COARSE
    hashes = _rolling_hashes(data)
    start = 0
    while start < len(data):
        span = (start + smallest, start + largest)
        found = boundary.search(hashes, *span) or _FALLBACK.search(hashes, *span)
        end = found.start() if found else start + largest
        if rest := _CONTINUATION_BYTES.match(data, end):
            end = rest.end()
        yield data[start:end]
        start = end


def _rolling_hashes(data: bytes) -> bytes:
    """For each byte, a one-byte hash of the window that ends there.

    The text is treated as one long integer, so that the arithmetic runs in C and not in a loop over the bytes.
    """
    mixed = int.from_bytes(data, "little") * _MULTIPLIER  # Each byte now depends on the 8 before it.
    width = 8
    while width < _WINDOW:
        mixed += mixed << 8 * width
        width *= 2
    return mixed.to_bytes(len(data) + _WINDOW + 1, "little")[: len(data)]
