"""Keeps posted messages up to date. Each is redrawn from the current state, so many changes make one update."""

import logging
from dataclasses import replace
from datetime import timedelta

from django.db.models import Exists, OuterRef, QuerySet

from escalations import clock
from escalations.lib.outbound.errors import DeliveryError, backoff
from escalations.models import Escalation
from escalations.models.slack import SlackApp, SlackMessage
from escalations.slack import blocks, web_api
from escalations.slack.cards.cases import draw_case
from escalations.slack.cards.incidents import draw_incident
from escalations.slack.cards.parts import Card
from escalations.slack.incidents import Incident

logger = logging.getLogger("escalations.slack")

INTERVAL = timedelta(seconds=1.25)  # Slack allows an app 50 updates a minute.
MAX_TRIES = 864  # About three days.
_SECONDS = 5  # Other apps' updates wait for this one.
_LEASE = timedelta(minutes=1)
_UNCHANGED_PER_TURN = 20
_WATCH_UNPAGED = timedelta(minutes=1)
_WATCH_OPEN = timedelta(minutes=15)  # Paging hears of no decision once a queue's last channel is removed.
_UNEDITABLE = {"message_not_found", "edit_window_closed", "cant_update_message", "is_archived"}


def draw(message: SlackMessage) -> Card:
    user = message.channel.user
    if user and not (user.is_active and user.memberships.filter(queue=message.queue_id).exists()):
        text = "You are no longer a member of this case’s queue."
        return Card(text, [blocks.section(text)])
    escalation = Escalation.objects.select_related("queue", "agent", "task", "decision").get(pk=message.escalation_id)
    incident = Incident(message.paging)
    is_alone = message.paging.key == escalation.public_id
    if not is_alone and (incident.outage_id or incident.members.exclude(pk=escalation.pk).exists()):
        return draw_incident(incident, escalation)
    card = draw_case(escalation, message.paging_id)
    # An outage that takes a case ends its paging.
    return replace(card, recheck_after=_WATCH_UNPAGED) if escalation.is_open and message.paging.ended_at else card


def update_messages() -> None:
    """Give each Slack app that may send an update one turn."""
    due = _due().filter(queue=OuterRef("queue"), app_id=OuterRef("app_id"))
    # In random order, because queues that share an app share its turns.
    for app in SlackApp.objects.filter(Exists(due), next_update_at__lte=clock.now()).order_by("?"):
        same_app = SlackApp.objects.filter(team_id=app.team_id, app_id=app.app_id)
        if same_app.filter(next_update_at__lte=clock.now()).update(next_update_at=clock.now() + _LEASE):
            pause = INTERVAL
            try:
                pause = _take_turn(app)
            finally:
                same_app.update(next_update_at=clock.now() + pause)


def _due() -> QuerySet[SlackMessage]:
    return SlackMessage.objects.filter(due_at__lte=clock.now())


def _take_turn(app: SlackApp) -> timedelta:
    """Send one update, and return how long the app must then pause."""
    due = _due().filter(queue=app.queue_id, app_id=app.app_id).select_related("paging", "channel__user")
    for message in due.order_by("due_at", "pk")[:_UNCHANGED_PER_TURN]:
        row = SlackMessage.objects.filter(pk=message.pk)
        # Count the try first, so that a message that can't be drawn doesn't hold up the others.
        retry_at = clock.now() + backoff(message.tries + 1) if message.tries < MAX_TRIES else None
        row.update(tries=message.tries + 1, due_at=retry_at)
        card = draw(message)
        is_changed = card.digest != message.digest
        if is_changed:
            row.update(digest="")  # An update can arrive although its answer is lost.
            try:
                where = {"channel": message.conversation, "ts": message.ts}
                web_api.call(app, "chat.update", timeout=_SECONDS, **where, **card.arguments)
            except DeliveryError as error:
                logger.warning("A message in Slack wasn't updated: %s", str(error))
                if isinstance(error, web_api.SlackError) and error.code in _UNEDITABLE:
                    row.delete()  # The next page is then a new message.
                return max(INTERVAL, error.retry_after or INTERVAL)
        row.update(digest=card.digest, tries=0)
        recheck_after = card.recheck_after or (_WATCH_OPEN if card.has_buttons else None)
        due_at = clock.now() + recheck_after if recheck_after else None
        if not row.filter(revision=message.revision).update(due_at=due_at):
            row.update(due_at=clock.now())  # It changed meanwhile.
        if is_changed:
            return INTERVAL
    return timedelta(0)
