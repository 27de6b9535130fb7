"""Links a Slack user to an account, by a one-time URL that is confirmed while logged in."""

import secrets
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.urls import reverse

from escalations import clock
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.lib.outbound.errors import DeliveryError
from escalations.lib.text import clip, printable
from escalations.models import Actor, Token, User
from escalations.models.slack import SlackApp, SlackLink, SlackLinkOffer
from escalations.slack import blocks, replies, web_api

OFFER_MINUTES = 15
DEAD_OFFER = "This link has expired or was already used. Click a button on Agency’s message in Slack to get a new one."
_UNLINKED = "Nothing was done, because your Slack user isn’t linked to an active Agency account."


def offer_link(app: SlackApp, payload: dict[str, Any]) -> dict[str, Any] | None:
    """Tell an unlinked person how to link, and return the acknowledgement's body.

    The URL goes only to the Slack user that it names. Whoever knows the signing secret could forge a payload, and read
    its acknowledgement or choose its `response_url`.
    """
    if "channel" not in payload:
        return replies.tell(app, payload, f"{_UNLINKED} Click a button on Agency’s message to link it.")
    person = payload["user"]
    name = _find_name(app, person)
    if person.get("team_id", app.team_id) != app.team_id:  # In a shared channel, anyone could take a colleague's name.
        name = f"{name} (from another workspace)".strip()
    path = _create_offer(app, person["id"], name)
    text = f"{_UNLINKED} Link it, then click again. The link works once, for {OFFER_MINUTES} minutes. Don’t share it."
    try:
        replies.post_ephemeral(app, payload, text, blocks.link(path, "Link my account"))
    except web_api.SlackError as error:
        replies.respond(payload, f"{_UNLINKED} Agency couldn’t send you a link. {error}")
    return None


def find_offer(secret: str) -> SlackLinkOffer | None:
    return SlackLinkOffer.objects.filter(digest=Token.hash_secret(secret), expires_at__gt=clock.now()).first()


@transaction.atomic
def accept_offer(offer: SlackLinkOffer, user: User) -> None:
    """Link the Slack user, and use up all of their offers."""
    identity = {"team_id": offer.team_id, "slack_user_id": offer.slack_user_id}
    offers = SlackLinkOffer.objects.filter(**identity)
    if offer not in offers.select_for_update().order_by("pk"):
        raise Invalid.at("", DEAD_OFFER)
    offers.delete()
    for earlier in SlackLink.objects.filter(**identity):  # To an account that was since deactivated.
        remove_link(earlier, Actor.user(user))
    link = SlackLink.objects.create(**identity, team_name=offer.team_name, slack_name=offer.slack_name, user=user)
    _record(EventType.SLACK_LINKED, Actor.user(user), link)


@transaction.atomic
def remove_link(link: SlackLink, actor: Actor) -> None:
    deleted, _ = SlackLink.objects.filter(pk=link.pk).delete()
    if deleted:
        _record(EventType.SLACK_UNLINKED, actor, link)


def _record(type: EventType, actor: Actor, link: SlackLink) -> None:
    record_event(type, actor, link.user, user=link.user.username, slack_user=link.slack_user_id, team=link.team_id)


def _find_name(app: SlackApp, person: dict[str, Any]) -> str:
    """Ask Slack, since a payload's names can be empty."""
    try:
        found = web_api.call(app, "users.info", timeout=1, user=person["id"])["user"]
    except DeliveryError:
        return ""
    return clip(printable(found.get("real_name") or found.get("name") or ""), 100)


@transaction.atomic
def _create_offer(app: SlackApp, slack_user_id: str, name: str) -> str:
    secret = secrets.token_urlsafe(32)
    SlackLinkOffer.objects.filter(expires_at__lte=clock.now()).delete()
    SlackLinkOffer.objects.create(
        digest=Token.hash_secret(secret),
        team_id=app.team_id,
        team_name=app.team_name,
        slack_user_id=slack_user_id,
        slack_name=name,
        expires_at=clock.now() + timedelta(minutes=OFFER_MINUTES),
    )
    return reverse("slack-link", args=[secret])
