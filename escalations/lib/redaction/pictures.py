"""Keeps the patterns out of a picture's base64, where they would match by chance and corrupt it."""

from escalations.lib.pictures import find_pictures

_KEPT = 44  # A pattern such as `password=…` still sees a value that starts as it did.


def blank_pictures(text: str) -> str:
    """Overwrite each complete picture with filler of the same length."""
    pieces = []
    end = 0
    for found in find_pictures(text):
        if _is_complete(found.picture.content_type, found.picture.decode()):
            start = min(found.base64_start + _KEPT, found.end)
            pieces += [text[end:start], "Q" * (found.end - start)]
            end = found.end
    return "".join(pieces) + text[end:]


def _is_complete(content_type: str, data: bytes) -> bool:
    """Whether the bytes end where their format says, so that text which only starts like a picture is scanned."""
    match content_type:
        case "image/png" | "image/apng":
            return _chunks_fill(data, 8, overhead=12) and data[-8:-4] == b"IEND"
        case "image/avif":
            return _chunks_fill(data, 0, overhead=0)
        case "image/webp":
            return int.from_bytes(data[4:8], "little") + 8 == len(data)
        case "image/bmp":
            return int.from_bytes(data[2:6], "little") == len(data)
        case "image/gif":
            return data.endswith(b"\0;")
    return data.endswith(b"\xff\xd9")


def _chunks_fill(data: bytes, position: int, overhead: int) -> bool:
    """Whether chunks that each start with their length fill the data exactly."""
    while position < len(data):
        length = int.from_bytes(data[position : position + 4]) + overhead
        if length < 8:
            return False
        position += length
    return position == len(data)
