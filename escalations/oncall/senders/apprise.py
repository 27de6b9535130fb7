import logging
import re
from contextvars import ContextVar
from functools import cache
from typing import Any
from urllib.parse import unquote

from escalations.lib.outbound import guard
from escalations.lib.outbound.errors import DeliveryError, InvalidTarget, Rejected
from escalations.lib.text import clip, printable
from escalations.oncall.message_types import OutgoingMessage, Purpose
from escalations.oncall.senders.base import Sender

# Services that act on the server itself, and options that name files on it.
LOCAL_SERVICES = {"blink1", "dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "syslog", "windows"}
FILE_OPTION = re.compile(r"[?&;][^=&;]*(template|file|pgp|cert)[^=&;]*=", re.IGNORECASE)
REDIRECT_OPTION = re.compile(r"[?&]redirect=", re.IGNORECASE)

# These connect from a thread of their own, where the guard doesn't see it.
THREADED_SERVICES = {"xmpp", "xmpps"}

_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class AppriseSender(Sender):
    label = "Apprise"
    target_help = "an Apprise URL, such as ntfys://topic or pover://user@token"

    def clean(self, target: str) -> str:
        if _scheme(target) in LOCAL_SERVICES or FILE_OPTION.search(unquote(target)):
            raise InvalidTarget("An Apprise URL may not use the server's own desktop, log or files.")
        _load_service(target)
        return target

    def describe(self, target: str) -> str:
        return f"{_scheme(target)}://"  # Even the host is often a token.

    def send(self, message: OutgoingMessage) -> None:
        try:
            service = _load_service(message.target)
        except InvalidTarget as error:
            raise DeliveryError(str(error)) from None
        _give_own_incident(service, message)
        warnings: list[str] = []
        token = _warnings.set(warnings)
        try:
            with guard.guard_sockets() as traffic:
                sent = _notify(service, message)
        finally:
            _warnings.reset(token)
        if not sent:
            raise DeliveryError(next(iter([*traffic.errors, *warnings]), "Apprise couldn't deliver it."))
        if not traffic.connected and _scheme(message.target) not in THREADED_SERVICES:
            raise Rejected("Apprise made no request. Check the URL's recipients, and any action that it sets.")


def _notify(service: Any, message: OutgoingMessage) -> bool:
    from escalations.lib.outbound.requests_guard import guard_requests  # Late, as it imports `requests`.

    title = _break_mentions(clip(printable(message.content.subject), 150))
    body = _break_mentions(message.content.as_text(summary_limit=200))
    # Only "failure" alerts someone on every service. With the default, "info", Opsgenie and Jira get no request.
    notify_type = "warning" if message.purpose == Purpose.PERSONAL else "failure"
    with guard_requests(any_redirect=bool(REDIRECT_OPTION.search(message.target))):
        return bool(_import_apprise().Apprise(service).notify(body, title, notify_type, body_format="text"))


def _scheme(target: str) -> str:
    return target.partition("://")[0].lower()


def _load_service(target: str) -> Any:
    apprise = _import_apprise()
    service = apprise.Apprise.instantiate(target, asset=apprise.AppriseAsset(async_mode=False))
    if service is None or not service.enabled:
        raise InvalidTarget("Apprise doesn't know this URL, or lacks a package for it. Check it in Apprise's docs.")
    service.optional = False  # With `?optional=yes`, Apprise would report a failure as a success.
    return service


def _give_own_incident(service: Any, message: OutgoingMessage) -> None:
    """Replace Splunk On-Call's default entity id, under which every page would join one open incident."""
    if type(service).__name__ == "NotifySplunk" and service.entity_id == f"{service.app_id}/{service.routing_key}":
        service.entity_id = f"agency/{message.id}"


def _break_mentions(text: str) -> str:
    """A zero-width space keeps `@everyone` and `<!channel>` from mentioning anyone, on any service."""
    return re.sub(r"[@<]", "\\g<0>\u200b", text)


@cache
def _import_apprise() -> Any:
    import apprise  # Late, so that it slows no command's start.

    # Apprise reports errors only in its log, which may quote the URL. Keep that out of our log.
    logger = logging.getLogger("apprise")
    logger.propagate = False
    logger.addHandler(_WarningCollector(logging.WARNING))
    return apprise


class _WarningCollector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (warnings := _warnings.get()) is not None:
            warnings.append(record.getMessage())
