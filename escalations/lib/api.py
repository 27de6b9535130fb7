"""API bodies. Responses use `lib.json`, because pydantic would reject a lone surrogate and reformat numbers."""

import gzip
import io
import zlib
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse

from escalations.lib.exceptions import Invalid, InvalidJSON
from escalations.lib.json import codec

MAX_LIMIT = 200
# Any other value is ignored: some callers put their charset in this header.
_UNSUPPORTED_ENCODINGS = {"br", "compress", "deflate", "zstd"}


class UnsupportedEncoding(Exception):
    pass


def decompressed_body(request: HttpRequest) -> bytes:
    if request.body.startswith(b"{"):  # A gateway may decompress the body and still pass the header on.
        return request.body
    encodings = {name.strip() for name in request.META.get("HTTP_CONTENT_ENCODING", "").lower().split(",")}
    if unsupported := encodings & _UNSUPPORTED_ENCODINGS:
        raise UnsupportedEncoding(f"Agency can't read `Content-Encoding: {min(unsupported)}`. Use gzip, or none.")
    if encodings.isdisjoint({"gzip", "x-gzip"}):
        return request.body
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(request.body)).read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidJSON(f"The body has `Content-Encoding: gzip`, but isn't valid gzip: {error}.") from None
    if len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise RequestDataTooBig
    return body


def problem_response(status: int, detail: str, *, retry_after: int | None = None, **extra: Any) -> HttpResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail, **extra}
    response = json_response(body, status, "application/problem+json")
    if retry_after is not None:
        response["Retry-After"] = retry_after
    return response


def json_response(body: Any, status: int = 200, content_type: str = "application/json") -> HttpResponse:
    return HttpResponse(codec.dumps(body), status=status, content_type=content_type)


def page_size(limit: int) -> int:
    if limit < 1:
        raise Invalid.at("/limit", f"`limit` must be from 1 to {MAX_LIMIT}.")
    return min(limit, MAX_LIMIT)
