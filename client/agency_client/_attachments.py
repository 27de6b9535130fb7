"""Convert the caller's files, bytes and texts to the API's `attachments`. A bad item never prevents a report."""

import base64
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

from ._json import encode, members_of
from ._trimming import MAX_BYTES, LeftOut
from ._types import Json

_BYTES = bytes | bytearray | memoryview
_CONTENT_KEYS = ("text", "base64", "content", "data", "bytes", "path")
_FILE_NAME = re.compile(r"(?:(?:\.{0,2}/|~/|[A-Z]:\\).{0,255}|\S{1,255})\.[A-Za-z]\w{0,4}")


def read_attachments(value: Any) -> Any:
    """Return the value for a report. JSON in no known form is passed on, for the server to keep in `extra`."""
    items = read_items(value)
    is_unknown = isinstance(value, dict | int | float) and not _is_item(value) and items == [encode(value)]
    return items[0] if is_unknown else items


def gather_attachments(fields: Mapping[str, Any]) -> Json:
    """Move files and bytes from earlier `attempts` to the report itself, which reads and trims them.

    Plain JSON stays in its attempt, so that the report keeps the idempotency key that release 1.0.0 gave it.
    """
    attempts = [dict(attempt) for attempt in fields.get("attempts") or ()]
    moved = [each.pop("attachments") for each in attempts if encode(value := each.get("attachments")) != value]
    if not moved:
        return dict(fields)
    return {**fields, "attempts": attempts, "attachments": [*moved, fields.get("attachments")]}


def read_items(value: Any) -> list[Any]:
    """Read one attachment or many. Reading the result again changes nothing."""
    items = []
    try:
        for item in _read(value):
            items.append(item)
    except Exception as error:  # The caller's iterator can raise anything.
        items.append(LeftOut("the remaining attachments", _reason(error)))
    return items


def _read(value: Any) -> Iterator[Any]:
    match value:
        case None:
            return
        case LeftOut():
            yield value
        case str() if _looks_like_path(value):
            yield _unread_path(value)
        case _ if _is_content(value):
            yield _attachment(None, value)
        case tuple((str(name), content)):
            yield _attachment(name, content)
        case tuple((str(name), content, str(content_type))) if re.match(r"\w+/", content_type):
            yield _attachment(name, content, {"content_type": content_type})
        case Mapping() if _is_item(value):
            yield _from_dict(value)
        case Mapping() if "name" not in value and any(map(_is_content, value.values())):
            yield from (_attachment(str(name), content) for name, content in value.items())
        case Mapping() | int() | float():
            yield encode(value)
        case _ if (members := members_of(value)) is not None:  # A record, such as Pydantic AI's BinaryContent.
            known = {key: members[key] for key in ("name", "content_type", *_CONTENT_KEYS) if key in members}
            yield _from_dict(known) if _is_item(known) else _attachment(None, value)
        case Iterable() if not hasattr(value, "shape"):  # An array of pixels is not a list of attachments.
            for item in value:
                yield from _read(item)
        case _:
            yield _attachment(None, value)


def _looks_like_path(text: str) -> bool:
    # Unlike `Path.is_file`, this raises nothing for a text that is no valid path.
    return bool(_FILE_NAME.fullmatch(text)) or os.path.isfile(text)  # noqa: PTH113


def _unread_path(text: str) -> LeftOut:
    """A string may come from a model or a tool, and must never choose a file to upload."""
    return LeftOut(
        text, f"a string is never read as a path. Pass Path({text!r}) for the file, or (name, text) for a text"
    )


def _is_content(value: Any) -> bool:
    return isinstance(value, str | _BYTES | os.PathLike) or hasattr(value, "read")


def _is_item(value: Any) -> bool:
    """Whether this is one attachment's fields, and not a mapping of file names to contents."""
    if not isinstance(value, Mapping) or any("." in str(key) for key in value):
        return False
    return any(_is_content(value.get(key)) for key in _CONTENT_KEYS)


def _from_dict(item: Mapping[str, Any]) -> Json | LeftOut:
    key = next(key for key in _CONTENT_KEYS if _is_content(item.get(key)))
    others = dict(item)
    content = others.pop(key)
    if key == "base64":
        with suppress(ValueError):  # Bytes that aren't ASCII are the file itself, not the output of `b64encode`.
            text = str(content, "ascii") if isinstance(content, _BYTES) else content
            if isinstance(text, str):
                return {**encode(others), "base64": text}
    if key == "path" and isinstance(content, str):
        return _unread_path(content)
    return _attachment(others.pop("name", None) or others.pop("filename", None), content, others)


def _attachment(name: Any, content: Any, others: Json | None = None) -> Json | LeftOut:
    name = str(name) if name else _file_name(content)
    try:
        data = _load(content)
    except Exception as error:  # A file-like object can raise anything.
        return LeftOut(name or "an attachment", _reason(error))
    fields: Json = ({"name": name} if name else {}) | encode(others or {})
    if isinstance(data, str):
        return fields | {"text": data}
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return fields | {"text": data.decode()}
    return fields | {"base64": base64.b64encode(data).decode()}


def _file_name(content: Any) -> str | None:
    with suppress(Exception):
        return PurePath(content if isinstance(content, os.PathLike) else content.name).name
    return None


def _load(content: Any) -> str | bytes:
    """Return the content, or its last `MAX_BYTES`. That is too much for a report, so trimming notes the cut."""
    if isinstance(content, str):
        return content[-MAX_BYTES:]
    if isinstance(content, _BYTES):
        return bytes(content)[-MAX_BYTES:]
    if isinstance(content, os.PathLike):
        path = Path(os.fsdecode(content)).expanduser()
        if path.exists() and not path.is_file():  # Opening a pipe could block for ever.
            raise ValueError(f"{path} is not a regular file")
        with path.open("rb") as file:
            return _read_end(file)
    if hasattr(content, "read"):
        return _load_open_file(content)
    raise TypeError(f"it must be a Path, bytes, text or an open file, not {type(content).__name__}")


def _load_open_file(file: Any) -> str | bytes:
    """Read a file from its start, wherever its position is. One that is closed or write-only is read by its name."""
    if hasattr(file, "getvalue"):
        return _load(file.getvalue())
    buffer = getattr(file, "buffer", file)
    # Only such a file's name is a path. That of an upload or an archive's member could name any local file.
    is_on_disk = isinstance(getattr(buffer, "raw", buffer), io.FileIO)
    if is_on_disk and file.closed:
        return _load(Path(file.name))
    if not (hasattr(file, "seekable") and file.seekable()):
        return _load(file.read())
    file.flush()
    if is_on_disk and not file.readable():
        return _load(Path(file.name))
    if buffer is not file:
        return _read_end(buffer).decode(file.encoding, "replace")
    return _read_end(file)


def _read_end(file: Any) -> bytes:
    position = file.tell()
    try:
        file.seek(0, io.SEEK_END)
        file.seek(max(file.tell() - MAX_BYTES, 0))
        data: bytes = file.read(MAX_BYTES)
        return data
    finally:
        file.seek(position)


def _reason(error: Exception) -> str:
    return str(error) or type(error).__name__
