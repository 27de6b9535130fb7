"""How a view asks the ASGI front to park a long poll. The view itself never waits."""

from dataclasses import dataclass

from django.http import HttpRequest

from escalations.lib.exceptions import Invalid

ENVIRON_KEY = "agency.poll"
MAX_WAIT_SECONDS = 60


@dataclass(slots=True)
class Poll:
    """Shared between the front and the view, through the WSGI environment."""

    # Set by the front.
    waited: float = 0
    hung_up: bool = False
    # Set by the view: hold the response back, and call again when woken or after this long.
    park_seconds: float = 0
    is_final: bool = False  # The response can't change unless the poll is woken.
    token_id: int = 0
    # Set by the inbox while it is empty.
    topic: str = ""
    base_url: str = ""  # Polls with the same token and base URL get the same response.

    @classmethod
    def from_request(cls, request: HttpRequest) -> "Poll":
        poll: Poll = request.META.get(ENVIRON_KEY) or cls()
        return poll

    @property
    def is_first_call(self) -> bool:
        return self.waited == 0

    def seconds_left(self, wait: float) -> float:
        if not wait >= 0:  # Also rejects NaN.
            raise Invalid.at("/wait", f"`wait` must be a number of seconds, from 0 to {MAX_WAIT_SECONDS}.")
        return max(0, min(wait, MAX_WAIT_SECONDS) - self.waited)
