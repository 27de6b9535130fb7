"""The limits on a connection that uvicorn lacks: the size of a request's head, and time to send or receive."""

import asyncio
import socket

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from escalations.lib.api import problem_response

MAX_HEAD_BYTES = 64 << 10


class LimitedProtocol(HttpToolsProtocol):
    """A connection that makes no progress for `timeout_keep_alive` seconds is closed."""

    _room = MAX_HEAD_BYTES  # What the parser may still buffer. Trailers and chunk extensions count too.
    _read_timer: asyncio.TimerHandle | None = None
    _write_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # With megabytes waiting in the kernel, a slow reader's progress wouldn't show in the write buffer.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, 128 << 10)
        self._expect_request()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        _cancel(self._read_timer)
        _cancel(self._write_timer)

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            piece = data[: self._room]
            data = data[self._room :]
            self._room -= len(piece)
            super().data_received(piece)
            if not self._room:
                self._refuse_head()

    def on_headers_complete(self) -> None:
        self._room = MAX_HEAD_BYTES
        _cancel(self._read_timer)
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._room = MAX_HEAD_BYTES
        super().on_body(body)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.cycle.response_complete and not self.transport.is_closing():
            self._expect_request()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._expect_reading()

    def resume_writing(self) -> None:
        super().resume_writing()
        _cancel(self._write_timer)

    def _expect_request(self) -> None:
        # uvicorn's own timer starts only after a response, and any byte stops it.
        self._read_timer = self.loop.call_later(self.timeout_keep_alive, self.transport.close)

    def _expect_reading(self, unsent_before: int | None = None) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent == unsent_before:
            self.transport.abort()
        else:
            self._write_timer = self.loop.call_later(self.timeout_keep_alive, self._expect_reading, unsent)

    def _refuse_head(self) -> None:
        response = problem_response(431, f"The URL and headers are over the limit of {MAX_HEAD_BYTES >> 10} KiB.")
        response["Content-Length"] = len(response.content)
        response["Connection"] = "close"
        self.transport.write(b"HTTP/1.1 431 Request Header Fields Too Large\r\n" + response.serialize())
        self.transport.close()


def _cancel(timer: asyncio.TimerHandle | None) -> None:
    if timer:
        timer.cancel()
