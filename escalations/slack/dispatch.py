"""Finds the app and the account behind a payload, whichever transport brought it."""

import logging
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from escalations import clock
from escalations.lib.outbound.errors import DeliveryError
from escalations.models.slack import SlackApp, SlackLink
from escalations.slack import interactions, linking

_HANDLED = ("block_actions", "view_submission")
_CLICK_PRECISION = timedelta(minutes=1)  # So that most clicks don't wait for another commit.

logger = logging.getLogger("escalations.slack")


class WrongApp(Exception):
    """The payload is from another workspace or app."""


def dispatch(apps: Iterable[SlackApp], payload: dict[str, Any]) -> dict[str, Any] | None:
    """Handle a payload, and return the acknowledgement's body. `apps` are those whose credential vouches for it."""
    apps = [app for app in apps if (app.team_id, app.app_id) == (_installed_in(payload), payload.get("api_app_id"))]
    slack_user_id = _id_of(payload, "user")
    if not apps or not slack_user_id:
        raise WrongApp
    app = max(apps, key=lambda each: each.saved_at)  # Its token is the least likely to have been revoked.
    app.queue_ids = frozenset(each.queue_id for each in apps)
    _record_click(apps)
    if payload.get("type") not in _HANDLED or _only_opens_url(payload):
        return None
    links = SlackLink.objects.filter(team_id=app.team_id, slack_user_id=slack_user_id, user__is_active=True)
    link = links.select_related("user").first()
    try:
        return interactions.handle(app, payload, link.user) if link else linking.offer_link(app, payload)
    except DeliveryError as error:
        logger.warning("A click in Slack wasn't answered: %s", str(error))  # The log would hide an exception's text.
        return None


def _installed_in(payload: dict[str, Any]) -> str | None:
    """In a channel that workspaces share, a submission's `team` is the person's own, and not the app's."""
    match payload.get("view"):
        case {"app_installed_team_id": str(team_id)}:
            return team_id
    return _id_of(payload, "team")


def _id_of(payload: dict[str, Any], name: str) -> str | None:
    match payload.get(name):
        case {"id": str(value)} if value.isascii() and value.isalnum() and len(value) <= 32:
            return value
    return None


def _only_opens_url(payload: dict[str, Any]) -> bool:
    """Slack reports a click on a link button too."""
    match payload.get("actions"):
        case [{"action_id": str(action_id)}]:
            return action_id.startswith("open")
    return False


def _record_click(apps: list[SlackApp]) -> None:
    now = clock.now()
    if stale := [app.pk for app in apps if not app.last_click_at or now - app.last_click_at > _CLICK_PRECISION]:
        SlackApp.objects.filter(pk__in=stale).update(last_click_at=now)
