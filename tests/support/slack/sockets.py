"""The stand-in's Socket Mode server."""

import json
import queue
import socket
import threading
from contextlib import suppress
from uuid import uuid4

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

MAX_CONNECTIONS = 10


class SocketServer:
    """Each URL works once. With `tls`, URLs name hooks.test, which only a mock proxy can reach."""

    def __init__(self, app_id, errors, tls=None, host="127.0.0.1"):
        self.connections = []
        self.opened = 0
        self._app_id = app_id
        self._errors = errors
        self._tickets = set()
        self._acknowledgements = {}
        self._server = serve(self._serve, host, 0, ssl=tls, ping_interval=None, close_timeout=0.1)
        self.port = self._server.socket.getsockname()[1]
        self.origin = "wss://hooks.test" if tls else f"ws://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self):
        self.drop()
        self._server.shutdown()

    def issue_url(self):
        path = f"/link/?ticket={uuid4()}"
        self._tickets.add(path)
        return self.origin + path

    def send(self, payload, *, envelope_id=None, seconds=30, type="interactive", connection=None):
        """Deliver on the newest connection. Return the acknowledgement, or None if none comes."""
        envelope_id = envelope_id or str(uuid4())
        self._acknowledgements[envelope_id] = queue.Queue()
        envelope = {"type": type, "envelope_id": envelope_id, "payload": payload, "accepts_response_payload": True}
        (connection or self.connections[-1]).send(json.dumps(envelope))
        with suppress(queue.Empty):
            return self._acknowledgements[envelope_id].get(timeout=seconds)

    def ask_to_disconnect(self, reason):
        self.connections[-1].send(json.dumps({"type": "disconnect", "reason": reason}))

    def drop(self):
        """End every connection without a closing frame."""
        for connection in list(self.connections):
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)

    def _serve(self, connection):
        if connection.request.path not in self._tickets or len(self.connections) >= MAX_CONNECTIONS:
            self._errors.append("a WebSocket with a used URL, or an eleventh one")
            return
        self._tickets.remove(connection.request.path)
        self.connections.append(connection)
        self.opened += 1
        hello = {"type": "hello", "num_connections": len(self.connections)}
        with suppress(ConnectionClosed):
            connection.send(json.dumps(hello | {"connection_info": {"app_id": self._app_id}}))
            for text in connection:
                self._receive(json.loads(text))
        self.connections.remove(connection)

    def _receive(self, acknowledgement):
        if waiting := self._acknowledgements.get(acknowledgement.get("envelope_id")):
            waiting.put(acknowledgement)
        else:
            self._errors.append(f"an acknowledgement of no envelope: {acknowledgement}")
