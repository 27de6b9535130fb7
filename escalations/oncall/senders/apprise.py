import logging
import re
from contextvars import ContextVar
from functools import cache
from typing import Any
from urllib.parse import unquote

from escalations.lib.outbound import guard
from escalations.lib.outbound.errors import DeliveryError, InvalidTarget
from escalations.lib.text import clip, printable
from escalations.oncall.message_types import OutgoingMessage
from escalations.oncall.senders.base import Sender

# Services that act on the server itself, and options that name files on it.
LOCAL_SERVICES = {"blink1", "dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "syslog", "windows"}
FILE_OPTION = re.compile(r"[?&;][^=&;]*(template|file|pgp|cert)[^=&;]*=", re.IGNORECASE)

_warnings: ContextVar[list[str] | None] = ContextVar("warnings", default=None)


class AppriseSender(Sender):
    label = "Apprise"
    target_help = "an Apprise URL, such as ntfys://topic or pover://user@token"

    def clean(self, target: str) -> str:
        if self.describe(target).removesuffix("://") in LOCAL_SERVICES or FILE_OPTION.search(unquote(target)):
            raise InvalidTarget("An Apprise URL may not use the server's own desktop, log or files.")
        _load_service(target)
        return target

    def describe(self, target: str) -> str:
        return target.partition("://")[0].lower() + "://"  # Even the host is often a token.

    def send(self, message: OutgoingMessage) -> None:
        try:
            service = _load_service(message.target)
        except InvalidTarget as error:
            raise DeliveryError(str(error)) from None
        title = _break_mentions(clip(printable(message.content.subject), 150))
        body = _break_mentions(message.content.as_text(summary_limit=200))
        warnings: list[str] = []
        token = _warnings.set(warnings)
        try:
            with guard.guard_sockets() as blocked:
                sent = _import_apprise().Apprise(service).notify(body, title, body_format="text")
        finally:
            _warnings.reset(token)
        if not sent:
            raise DeliveryError(str(next(iter([*blocked, *warnings]), "Apprise couldn't deliver it.")))


def _load_service(target: str) -> Any:
    apprise = _import_apprise()
    service = apprise.Apprise.instantiate(target, asset=apprise.AppriseAsset(async_mode=False))
    if service is None or not service.enabled:
        raise InvalidTarget("Apprise doesn't know this URL, or lacks a package for it. Check it in Apprise's docs.")
    return service


def _break_mentions(text: str) -> str:
    """A zero-width space keeps `@everyone` and `<!channel>` from mentioning anyone, on any service."""
    return re.sub(r"[@<]", "\\g<0>\u200b", text)


@cache
def _import_apprise() -> Any:
    try:
        import apprise
    except ImportError:
        raise InvalidTarget("Apprise isn't installed. Install agency-escalations[apprise].") from None
    # Apprise reports errors only in its log, which may quote the URL. Keep that out of our log.
    logger = logging.getLogger("apprise")
    logger.propagate = False
    logger.addHandler(_WarningCollector(logging.WARNING))
    return apprise


class _WarningCollector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (warnings := _warnings.get()) is not None:
            warnings.append(record.getMessage())
