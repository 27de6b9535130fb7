from abc import ABC, abstractmethod
from datetime import timedelta

from escalations.oncall.content import OutgoingMessage


class Sender(ABC):
    """All that Agency knows of one kind of channel."""

    label: str
    target_help: str
    gap = timedelta(0)  # The least time between two messages.
    keeps_alerts = False  # A page stays open there until we acknowledge and resolve it.

    @abstractmethod
    def clean(self, target: str) -> str:
        """The target as it is stored. Raises InvalidTarget."""

    @abstractmethod
    def describe(self, target: str) -> str:
        """The part of the target that is no secret."""

    @abstractmethod
    def send(self, message: OutgoingMessage) -> None:
        """Returns once the service has the message. Raises Undelivered."""

    def new_secret(self) -> str:
        return ""
