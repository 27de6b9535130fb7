"""A forward proxy that requires a login, and reaches only the mock servers in its `routes`."""

import select
import socket
import threading
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

LOGIN = "agency:p/ss#w@rd"


class MockProxy:
    def __init__(self, tls=None):
        self.routes = {}  # From "host:port" to a mock server on 127.0.0.1.
        self.seen = []  # The method and "host:port" of each request.
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://{LOGIN}@127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        if upstream := self._connect(self.path):
            self.send_response(200)
            self.end_headers()
            self._relay(upstream)

    def do_POST(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if upstream := self._connect(f"{url.netloc.rpartition('@')[2].removesuffix(':80')}:80"):
            del self.headers["Proxy-Authorization"]
            headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
            upstream.sendall(f"POST {url.path} HTTP/1.1\r\n{headers}\r\n".encode() + body)
            self._relay(upstream)

    def _connect(self, destination):
        mock = self.server.mock
        mock.seen.append((self.command, destination))
        if self.headers["Proxy-Authorization"] != f"Basic {b64encode(LOGIN.encode()).decode()}":
            return self.send_error(407)
        if destination not in mock.routes:
            return self.send_error(403)
        return socket.create_connection(("127.0.0.1", mock.routes[destination].port))

    def _relay(self, upstream):
        peers = {self.connection: upstream, upstream: self.connection}
        with upstream, suppress(OSError):
            while ready := select.select(list(peers), [], [], 30)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                peers[ready[0]].sendall(data)

    def log_message(self, *args):
        pass
