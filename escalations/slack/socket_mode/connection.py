"""One WebSocket to Slack. It never reconnects: slack_sdk would do that outside the outbound guard."""

import json
import logging
import socket
from base64 import b64encode
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

import httpx
from django.db import InterfaceError, OperationalError, close_old_connections
from slack_sdk import WebClient
from slack_sdk.errors import SlackClientNotConnectedError
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from escalations.lib.outbound import guard
from escalations.lib.outbound.errors import DeliveryError
from escalations.lib.text import clip, printable
from escalations.models.slack import SlackApp
from escalations.slack import web_api
from escalations.slack.dispatch import WrongApp, dispatch

_OPEN_SECONDS = 5

logger = logging.getLogger("escalations.slack")
# slack_sdk's messages can quote a payload or the WebSocket's secret URL.
_silent = logging.getLogger("escalations.slack.sdk")
_silent.disabled = True


class Connection(SocketModeClient):
    """Calls `on_change` when Slack greets it, asks for a new connection, or goes away."""

    def __init__(self, app: SlackApp, on_change: Callable[[], None]) -> None:
        super().__init__(
            app.app_token,
            logger=_silent,
            web_client=WebClient(ssl=httpx.create_ssl_context()),  # Only its TLS context is used.
            auto_reconnect_enabled=False,
            receive_buffer_size=64 << 10,  # It recurses for each read of a frame.
            concurrency=4,
            on_message_listeners=[self._note_message],
            on_error_listeners=[self._note_error],
        )
        self.socket_mode_request_listeners.append(self._answer)
        self.is_greeted = False
        self.disconnect_reason = ""
        self._app_id = app.app_id
        self._on_change = on_change
        self._error = "it refused the WebSocket"
        self._socket: _Socket | None = None

    def open(self) -> None:
        """Raises DeliveryError."""
        self.wss_uri = web_api.call_with_token(self.app_token, "apps.connections.open", timeout=_OPEN_SECONDS)["url"]
        host = httpx.URL(self.wss_uri).host
        try:
            self._use_proxy(guard.proxy_for(host))
        except guard.PrivateAddress as error:
            raise DeliveryError(str(error)) from None
        with nullcontext() if self.proxy else guard.guard_sockets():
            self.connect()
        session: Any = self.current_session
        if (connected := session.sock) is None:
            raise DeliveryError(f"Couldn't connect to {host}: {self._error}")
        self._socket = session.sock = _Socket(connected)

    def connect_to_new_endpoint(self, force: bool = False) -> None:
        """Leave it to the owner, who sees `disconnect_reason`."""

    def close(self) -> None:
        """Acknowledge the payloads in progress first."""
        self.message_workers.shutdown()
        self.closed = True
        self.message_queue.put(None)  # This and the shutdown wake slack_sdk's threads, which `close` waits for.
        if self._socket:
            self._socket.shutdown()
        super().close()

    def _use_proxy(self, proxy: str | None) -> None:
        """Replace the proxy that slack_sdk found in the environment. Its errors quote the URL, so that has no login."""
        self.proxy = None
        if proxy is None:
            return
        url = httpx.URL(proxy)
        if url.scheme != "http":
            raise DeliveryError("Socket Mode can't use an https:// proxy. Give AGENCY_OUTBOUND_PROXY an http:// URL.")
        self.proxy = f"http://{url.netloc.decode()}"
        if url.userinfo:
            login = b64encode(f"{url.username}:{url.password}".encode()).decode()
            self.proxy_headers = {"Proxy-Authorization": f"Basic {login}"}

    def _note_message(self, text: str) -> None:
        match json.loads(text):
            case {"type": "hello"}:
                self.is_greeted = True
                self._on_change()
            case {"type": "disconnect"} as message:
                self.disconnect_reason = message.get("reason") or "unknown"
                self._on_change()

    def _note_error(self, error: Exception) -> None:
        self._error = clip(printable(str(error)), 300)
        self._on_change()

    def _answer(self, _: object, request: SocketModeRequest) -> None:
        """Acknowledge only once the work is committed. Without an acknowledgement, Slack shows the person an error."""
        try:
            body = self._handle(request)
            self.send_socket_mode_response({"envelope_id": request.envelope_id} | ({"payload": body} if body else {}))
        except SlackClientNotConnectedError:
            logger.warning("A click in Slack was handled, but its connection closed before the acknowledgement")
        except (OperationalError, InterfaceError) as error:
            logger.warning("A click in Slack wasn't handled, as the database is away: %s", error)
        except Exception:
            logger.exception("A click in Slack failed")
        finally:
            close_old_connections()

    def _handle(self, request: SocketModeRequest) -> dict[str, Any] | None:
        if request.type != "interactive":
            return None
        try:
            return dispatch(SlackApp.objects.filter(app_id=self._app_id), request.payload)
        except WrongApp:
            logger.warning("Ignored a click from a Slack workspace that no queue has connected")
            return None


class _Socket:
    """Raises at the end of the stream, where slack_sdk would spin until its pings fail, and sends whole frames."""

    def __init__(self, connected: socket.socket) -> None:
        self._connected = connected
        self.send = connected.sendall
        self.close = connected.close

    def recv(self, size: int) -> bytes:
        if received := self._connected.recv(size):
            return received
        raise ConnectionResetError("Slack closed the connection.")

    def shutdown(self) -> None:
        with suppress(OSError):
            self._connected.shutdown(socket.SHUT_RDWR)
