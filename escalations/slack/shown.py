"""What a message showed. Its buttons and their modals carry this, so that what was shown is what is decided."""

from typing import Annotated

from pydantic import BaseModel, Field

_Id = Annotated[int, Field(ge=0, lt=2**63)]
_Count = Annotated[int, Field(ge=0, lt=2**31)]


class Shown(BaseModel, frozen=True):
    """Messages outlive releases, so keep these names and give any new field a default."""

    case: Annotated[str, Field(pattern=r"^esc_[a-z0-9]{1,40}$")]
    paging: _Id = 0
    holder: str = ""  # Of the claim.

    seen: _Count = 0  # The number of the last attempt.
    follow_up: _Id = 0
    attempt: _Count = 0  # The one to accept.
    proposal: str | None = None  # The token of what the approvers are voting on.

    # An incident's open failures, and its latest batch.
    last: _Id = 0
    count: _Count = 0
    members: str = ""  # A digest of its failures up to `last`, open or closed.
    batch: _Id = 0

    channel: _Id = 0  # Of a digest.

    def encode(self) -> str:
        return self.model_dump_json(exclude_defaults=True)
