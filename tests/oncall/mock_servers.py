"""Mock servers for each kind of channel. They enforce their service's documented limits.

A test takes each message that it expects. A message that is left over, or that broke a limit, fails the test.
"""

import asyncio
import json
import re
import threading
import time
from dataclasses import dataclass
from email import message_from_bytes, policy
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.smtp import SMTP, AuthResult
from standardwebhooks.webhooks import Webhook


class MockServer:
    def __init__(self):
        self.inbox = []
        self.errors = []

    def take_all(self):
        taken = self.inbox
        self.inbox = []
        return taken

    def take(self):
        taken = self.take_all()
        assert len(taken) == 1, f"{type(self).__name__} expected one message, and has {len(taken)}: {taken}"
        return taken[0]

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        self.stop()
        if error is None:
            assert not self.errors, f"{type(self).__name__} got what its service refuses: {self.errors}"
            assert not self.inbox, f"{type(self).__name__} got messages that nobody expected: {self.inbox}"


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class MockHttpServer(MockServer):
    """Accepts any JSON. Set `failing` to (status, body, headers) to fail, or clear `answering` to hang."""

    path = "/hook/s3cr3t-path"
    accepted = (200, "ok", {})

    def __init__(self, host="127.0.0.1", tls=None):
        super().__init__()
        self.requests = []
        self.failing = None
        self.answering = threading.Event()
        self.answering.set()
        self._server = ThreadingHTTPServer((host, 0), _Handler)
        self._server.mock = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http://{host}:{self.port}{self.path}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def check(self, request):
        """Raise if the real service would reject the request."""

    def answer(self, request):
        failing = self.failing
        self.requests.append(request)
        self.answering.wait(60)
        if failing:
            return failing
        try:
            self.check(request)
        except Exception as error:
            self.errors.append(repr(error))
            return 400, "invalid_payload", {}
        self.inbox.append(request.json)
        return self.accepted


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Answer like a login page that a redirect leads to."""
        self.send_response(200)
        self.end_headers()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status, text, extra = self.server.mock.answer(Request(self.path, headers, body))
        try:
            self.send_response(status)
            for name, value in {"Content-Length": len(text.encode()), **extra}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())
        except ConnectionError:
            pass  # The sender gave up, or was killed.

    def log_message(self, *args):
        pass


class MockWebhook(MockHttpServer):
    secret = None

    def check(self, request):
        payload = Webhook(self.secret).verify(request.body, request.headers)
        assert set(payload) == {"type", "timestamp", "data"}
        assert "." not in request.headers["webhook-id"]


class MockSlack(MockHttpServer):
    _last = float("-inf")

    def check(self, request):
        assert time.time() - self._last >= 1, "more than one message a second"
        self._last = time.time()
        message = request.json
        assert not re.search("[<>]", message["text"]), "unescaped text"
        assert len(message["blocks"]) <= 50
        for block in message["blocks"]:
            assert len(block.get("elements", [])) <= 10
            for text in block.get("elements") or [block["text"]]:
                assert 0 < len(text["text"]) <= (150 if block["type"] == "header" else 3000)
                assert not re.search("&(?!amp;|lt;|gt;)", text["text"]), "unescaped ampersand"
                if text["type"] == "mrkdwn":
                    assert re.fullmatch(r"<https?://[^<>|]+\|[\w ,]+>", text["text"]), "markup other than our link"
                else:
                    assert not re.search("[<>]", text["text"]), "unescaped text"


class MockPagerDuty(MockHttpServer):
    path = "/v2/enqueue"
    accepted = (202, '{"status": "success"}', {})
    key = "0123456789abcdef0123456789abcdef"

    def __init__(self):
        super().__init__()
        self.alerts = {}  # The open ones: "triggered" or "acknowledged", by dedup_key.
        self.opened = 0
        self._calls = []

    def check(self, request):
        self._calls.append(time.time())
        assert sum(at > time.time() - 60 for at in self._calls) <= 120, "more than 120 calls a minute"
        assert len(request.body) <= 512_000
        event = request.json
        key = event["dedup_key"]
        assert event["routing_key"] == self.key
        assert 0 < len(key) <= 255
        if event["event_action"] == "trigger":
            assert 0 < len(event["payload"]["summary"]) <= 1024
            assert event["payload"]["severity"] in ("critical", "error", "warning", "info")
            assert event["payload"]["source"]
            self.opened += key not in self.alerts
            self.alerts.setdefault(key, "triggered")  # A trigger doesn't wake an acknowledged alert.
        elif event["event_action"] == "resolve":
            self.alerts.pop(key, None)
        else:
            assert event["event_action"] == "acknowledge"
            if key in self.alerts:
                self.alerts[key] = "acknowledged"

    def take_actions(self):
        return [event["event_action"] for event in self.take_all()]


class MailServer(MockServer):
    """A real SMTP server. Set `failing` to an answer such as "451 Try later" to refuse recipients.

    With an SSL context in `starttls` or `implicit_tls`, it requires that kind of TLS, and a login.
    """

    login = ("agency@example.com", "p/ss#w?r[d")

    def __init__(self, *, starttls=None, implicit_tls=None):
        super().__init__()
        self.failing = None
        self._needs_login = bool(starttls or implicit_tls)
        self._loop = asyncio.new_event_loop()
        session = partial(
            SMTP,
            self,
            hostname="localhost",
            loop=self._loop,
            tls_context=starttls,
            require_starttls=True,
            auth_require_tls=not implicit_tls,  # aiosmtpd only recognises STARTTLS.
            authenticator=self._authenticate,
        )
        listening = self._loop.create_server(session, "127.0.0.1", 0, ssl=implicit_tls)
        self._server = self._loop.run_until_complete(listening)
        self.port = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def stop(self):
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _close(self):
        self._server.close()
        if sessions := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(sessions, timeout=2)

    def _authenticate(self, server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login.decode(), given.password.decode()) == self.login, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self._needs_login and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if not self.failing:
            envelope.rcpt_tos.append(address)
        return self.failing or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        if envelope.rcpt_tos != [mail["To"]]:
            self.errors.append(f"recipients {envelope.rcpt_tos} of a mail to {mail['To']}")
        self.inbox.append(mail)
        return "250 OK"

    def take_recipients(self):
        return sorted(mail["To"].partition("@")[0] for mail in self.take_all())
