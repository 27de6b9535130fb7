"""Runs Django's WSGI handler on a thread.

A general adapter streams both bodies through the event loop, and holds the thread until the client has read the last
byte. The front already has the request body, and must be able to hold a response back and call again.
"""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from django.db import close_old_connections

from agency_site.front.exchange import Exchange, Message, Response, encode_headers
from agency_site.logs import requests

_CHUNK_BYTES = 64 << 10


def call_django(django: Callable[..., Any], exchange: Exchange, extra: dict[str, Any]) -> Response:
    response = Response(500, [])
    requests.current.set(exchange.trace)

    def start_response(status: str, headers: list[tuple[str, str]]) -> None:
        response.status = int(status[:3])
        response.headers = encode_headers(headers)

    result = django(_environ(exchange.scope, exchange.body) | extra, start_response)
    if result.streaming and not result.has_header("Content-Length"):
        response.stream = result
        close_old_connections()
    else:
        with closing(result):  # Releases the database connection.
            response.body = b"".join(result)
    return response


def read_chunk(pieces: Iterator[bytes], trace: requests.Trace) -> tuple[bytes, bool]:
    """Return a stream's next chunk, and whether more may follow. An empty piece ends the chunk early."""
    requests.current.set(trace)
    chunk = bytearray()
    try:
        for piece in pieces:
            chunk += piece
            if not piece or len(chunk) >= _CHUNK_BYTES:
                return bytes(chunk), True
        return bytes(chunk), False
    finally:
        close_old_connections()


def _environ(scope: Message, body: bytes | bytearray) -> dict[str, Any]:
    host, port = scope.get("server") or ("localhost", 80)
    environ: dict[str, Any] = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "REMOTE_ADDR": scope["client"][0] if scope.get("client") else "",
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": io.BytesIO(body),
        "wsgi.errors": sys.stderr,
    }
    for raw_name, raw_value in scope["headers"]:
        if b"_" in raw_name:  # It could pose as a header that the proxy sets.
            continue
        name = "HTTP_" + raw_name.decode("latin-1").upper().replace("-", "_")
        value = raw_value.decode("latin-1")
        if name in environ:
            value = environ[name] + ("; " if name == "HTTP_COOKIE" else ",") + value
        environ[name] = value
    environ["CONTENT_TYPE"] = environ.pop("HTTP_CONTENT_TYPE", "")
    environ["CONTENT_LENGTH"] = str(len(body))
    return environ
