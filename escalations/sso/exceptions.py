from enum import StrEnum

from escalations.models import User


class SignOnFailed(Exception):
    """The provider hasn't established who this is. The message is shown to them."""

    def __init__(self, message: str, status: int = 502) -> None:
        super().__init__(message)
        self.status = status


class Refusal(StrEnum):
    NO_ROLE = "no_role"
    GROUPS_WITHHELD = "groups_withheld"
    DEACTIVATED = "deactivated"


class NoAccess(Exception):
    """The provider knows this person, but they may not use Agency."""

    def __init__(self, refusal: Refusal, user: User | None) -> None:
        super().__init__(refusal)
        self.refusal = refusal
        self.user = user
