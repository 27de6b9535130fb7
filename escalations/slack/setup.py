"""Connects a queue to a Slack app, and disconnects it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from escalations import clock
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.lib.outbound.errors import DeliveryError
from escalations.lib.text import printable
from escalations.models import Actor, Queue
from escalations.models.slack import SlackApp
from escalations.slack import web_api

_SECONDS = 5  # For each check, which occupies one of the few page threads.


def connect_app(queue: Queue, actor: Actor, *, bot_token: str, app_token: str = "", signing_secret: str = "") -> None:
    """Check the tokens with Slack, and save them. With an app-level token, the queue uses Socket Mode."""
    identity = _identify(bot_token)
    if app_token:
        _check_app_token(app_token, identity["app_id"])
    secrets = {"bot_token": bot_token, "app_token": app_token, "signing_secret": signing_secret}
    state = {"lease": None, "leased_until": None, "connected": False, "problem": "", "last_click_at": None}
    with transaction.atomic():
        Queue.objects.lock(queue.pk)
        fields = {**identity, **secrets, **state, "socket_mode": bool(app_token), "saved_at": clock.now()}
        app, _ = SlackApp.objects.update_or_create(queue=queue, defaults=fields)
        _record(EventType.SLACK_CONNECTED, actor, app)


@transaction.atomic
def disconnect_app(queue: Queue, actor: Actor) -> None:
    """Delete the tokens. Channels and links stay, so that connecting again restores them."""
    Queue.objects.lock(queue.pk)
    for app in SlackApp.objects.filter(queue=queue):
        app.delete()
        _record(EventType.SLACK_DISCONNECTED, actor, app)


def _identify(bot_token: str) -> dict[str, str]:
    with _errors_on("bot_token"):
        bot = web_api.call_with_token(bot_token, "auth.test", timeout=_SECONDS)
        if bot.get("is_enterprise_install"):
            raise Invalid.at("/bot_token", "Install the app in one workspace, not in the whole organisation.")
        app_id = web_api.call_with_token(bot_token, "bots.info", timeout=_SECONDS, bot=bot["bot_id"])["bot"]["app_id"]
    return {"team_id": bot["team_id"], "team_name": printable(bot["team"]), "bot_name": bot["user"], "app_id": app_id}


def _check_app_token(token: str, app_id: str) -> None:
    owner = re.match(r"xapp-\d+-(A[A-Z0-9]+)-", token)
    if owner and owner[1] != app_id:
        raise Invalid.at("/app_token", f"This token is for the app {owner[1]}, but the bot token is for {app_id}.")
    with _errors_on("app_token"):
        web_api.call_with_token(token, "apps.connections.open", timeout=_SECONDS)


@contextmanager
def _errors_on(field: str) -> Iterator[None]:
    try:
        yield
    except web_api.SlackRejected as error:
        raise Invalid.at(f"/{field}", str(error)) from None
    except DeliveryError as error:
        raise Invalid.at("", f"Nothing was saved, as the tokens couldn’t be checked. {error}") from None


def _record(type: EventType, actor: Actor, app: SlackApp) -> None:
    transport = "Socket Mode" if app.socket_mode else "HTTP"
    record_event(type, actor, app.queue, app=app.app_id, team=app.team_id, workspace=app.team_name, transport=transport)
