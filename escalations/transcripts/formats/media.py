"""Pictures and other files in a message. A picture keeps its data as sent, and any other file is only named."""

import re

from escalations.lib.pictures import parse_picture
from escalations.transcripts.types import Json, Text
from escalations.transcripts.values import as_object, get_str

_MEDIA = ("image", "screenshot", "audio", "video", "document", "file", "binary", "media", "blob")
# The other words in a type such as `input_image`. With any more, as in `file_search`, the block isn't a file.
_FILLERS = frozenset(("input", "output", "computer", "local", "reasoning", "url", "data", "id", "uploaded"))
_WORD = re.compile("[a-z]+")
_NESTED = ("source", "image_url", "image", "file", "data", "s3Location", "input_audio")
_DATA = ("data", "bytes", "base64", "image", "image_url", "url", "file_data", "uri", "fileUri", "file_uri", "file_url")
_NAMES = ("filename", "title", "name", "path", "displayName", "display_name")
_TYPES = ("media_type", "mediaType", "mime_type", "mimeType", "contentType", "image_mimetype")
_WEB = ("http://", "https://")


def parse_block(block: Json) -> Text | None:
    kind = get_str(block, "type", "kind", "block_type")
    if not kind:
        # Bedrock names the medium with a key, and AutoGen's image has only its data.
        medium = next((medium for medium in _MEDIA if isinstance(block.get(medium), dict)), "")
        if medium:
            return parse_file(medium, block[medium])
        return parse_file("image", block) if block.keys() == {"data"} and _is_picture(get_str(block, "data")) else None
    if kind in ("blob", "uri"):  # OpenTelemetry
        return parse_file(get_str(block, "modality") or "file", {"data": block.get("content"), **block, "content": ""})
    words = _WORD.findall(kind[:80].lower())
    medium = next((medium for medium in _MEDIA if medium in words), "")
    if not medium or not _FILLERS.issuperset(word for word in words if word not in _MEDIA):
        return None
    return parse_file(get_str(block, "modality") or medium, block)


def parse_file(medium: str, block: Json) -> Text:
    fields = _flatten(block)
    data = get_str(fields, *_DATA)
    media_type = get_str(fields, *_TYPES)
    if medium not in ("image", "screenshot") and (media_type.startswith("image/") or _is_picture(data)):
        medium = "image"
    address = data if "://" in data[:12] else ""
    name = get_str(fields, *_NAMES) or address or get_str(fields, "file_id", *_TYPES, "format")
    label = f"{medium}: {name}" if name else medium
    if medium in ("image", "screenshot"):
        return Text(data if not address or address.startswith(_WEB) else "", "attachment", label)
    return Text(data if fields.get("type") == "text" else get_str(fields, "content", "text"), "attachment", label)


def _flatten(block: Json) -> Json:
    """Formats nest a file's fields up to two levels deep."""
    fields = dict(block)
    for key in (*_NESTED, *_NESTED):
        fields.update(as_object(fields.get(key)))
    return fields


def _is_picture(data: str) -> bool:
    return parse_picture(data) is not None
