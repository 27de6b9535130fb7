from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from escalations.idempotency import Key, SavedResponse, find_response, run_once
from escalations.lib.outbound.errors import DeliveryError
from escalations.models import Escalation, User
from escalations.models.oncall import Paging
from escalations.models.slack import SlackApp
from escalations.slack import web_api
from escalations.slack.shown import Shown

_OPEN_SECONDS = 1.5  # This leaves time to say that it failed.


class Refused(Exception):
    """Nothing has changed. The message is for the person who clicked."""


@dataclass(frozen=True)
class Click:
    """A click on a button or a modal's submission, by an operator of the case's queue."""

    app: SlackApp
    payload: dict[str, Any]
    user: User
    name: str
    shown: Shown
    escalation: Escalation
    queue_ids: frozenset[int]  # Where this person may act through this app.

    def is_repeat(self) -> bool:
        return find_response(self._key) is not None

    def once(self, change: Callable[[], object]) -> None:
        """Make the change in a transaction, unless another delivery of this click has made it."""

        def act() -> SavedResponse:
            change()
            return SavedResponse(200)

        run_once(self._key, act)

    def get_paging(self) -> Paging | None:
        return Paging.objects.filter(pk=self.shown.paging, queue=self.escalation.queue_id).first()

    def open_modal(self, view: dict[str, Any]) -> None:
        try:
            web_api.call(
                self.app, "views.open", timeout=_OPEN_SECONDS, trigger_id=self.payload["trigger_id"], view=view
            )
        except DeliveryError as error:
            if getattr(error, "code", "") != "exchanged_trigger_id":  # That is a repeated delivery.
                raise Refused(f"The form didn’t open. Click again, or use the desk. {error}") from None

    @property
    def _key(self) -> Key:
        """A modal acts once, however often it is submitted."""
        is_modal = self.payload["type"] == "view_submission"
        name = self.payload["view"]["id"] if is_modal else self.payload["trigger_id"]
        return Key.for_request(name, f"user {self.user.pk}", f"slack/{self.shown.case}/{self.name}", None)
