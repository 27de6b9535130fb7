from abc import ABC, abstractmethod
from datetime import timedelta

from escalations.lib.outbound import http
from escalations.lib.outbound.errors import DeliveryError
from escalations.oncall.message_types import OutgoingMessage


class Sender(ABC):
    """One kind of channel. Register each subclass in SENDERS."""

    label: str
    target_help: str
    min_interval = timedelta(0)  # Between two messages.
    keeps_alerts = False  # A page opens an alert, which Agency must acknowledge and resolve.
    updates_messages = False  # A page is edited as its case changes.
    for_queues = True
    for_people = True

    @abstractmethod
    def clean(self, target: str) -> str:
        """Return the target to store, or raise InvalidTarget."""

    @abstractmethod
    def describe(self, target: str) -> str:
        """Return the non-secret part of the target."""

    @abstractmethod
    def send(self, message: OutgoingMessage) -> None:
        """Return once the service has accepted the message, or raise DeliveryError."""

    def new_secret(self) -> str:
        return ""


class HttpSender(Sender):
    """Posts JSON. By default the target is a URL."""

    permanent_errors: dict[int, type[DeliveryError]]  # By HTTP status. Other errors are retried.

    def clean(self, target: str) -> str:
        return http.clean_url(target)

    def describe(self, target: str) -> str:
        return http.get_host(target)

    def post(self, url: str, body: str, headers: dict[str, str] | None = None) -> None:
        response = http.post(url, body.encode(), headers)
        if not response.ok:
            raise response.failure(self.permanent_errors.get(response.status, DeliveryError))
