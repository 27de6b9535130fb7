"""The buttons that act with one click."""

from escalations.approvals.actions import changes
from escalations.approvals.queries import get_standing
from escalations.cases.actions import claims
from escalations.cases.actions.closing import NotOpen
from escalations.cases.queries import current_claim
from escalations.models import Escalation, Queue, Via
from escalations.models.oncall import Message, Notification, Paging
from escalations.models.slack import SlackMessage
from escalations.oncall.message_types import Purpose
from escalations.oncall.queries.message_content import for_page
from escalations.oncall.queries.open_cases import open_cases_by_key
from escalations.slack.incidents import Incident
from escalations.slack.interactions.clicks import Click, Refused


def claim(click: Click) -> None:
    def change() -> None:
        Queue.objects.lock(click.escalation.queue_id)  # So that a double click claims once.
        escalation = _open_member(click)
        if (current := current_claim(escalation)) and current.user == click.user:
            raise Refused("You have already claimed this.")
        claims.claim(escalation, click.user, click.shown.holder, via=Via.SLACK)

    click.once(change)


def release(click: Click) -> None:
    escalation = _open_member(click)
    current = current_claim(escalation)
    if current is None:
        raise Refused("Nobody has claimed this now.")
    if current.user != click.user:
        raise Refused(f"Only {current.user.username} can release their claim. You can take it over.")
    click.once(lambda: claims.release(escalation, click.user, via=Via.SLACK))


def withdraw_vote(click: Click) -> None:
    if not click.escalation.is_open:
        raise NotOpen(click.escalation)
    standing = get_standing(click.escalation)
    if not (standing and standing.has_voted(click.user)):
        raise Refused("You haven’t approved this, so there is nothing to withdraw.")
    click.once(lambda: changes.withdraw_vote(click.escalation, click.user, via=Via.SLACK))


def show(click: Click) -> None:
    """Give an item of a digest its own message, with buttons, in the digest's channel."""

    def change() -> None:
        queue = Queue.objects.lock(click.escalation.queue_id)
        key = Paging.get_key(click.escalation)
        told = Notification.objects.filter(
            channel=click.shown.channel, paging__queue=queue, paging__key=key, paging__ended_at=None
        )
        earlier = told.first()
        cases = open_cases_by_key(queue.pk, [key]).get(key)
        if not (earlier and cases):
            raise Refused("This is no longer being paged.") if click.escalation.is_open else NotOpen(click.escalation)
        is_posted = SlackMessage.objects.filter(paging=earlier.paging_id, channel=earlier.channel_id).exists()
        if is_posted or told.filter(message__purpose=Purpose.PAGE, message__state=Message.State.PENDING).exists():
            raise Refused("This already has its own message in this conversation.")
        common = {"channel_id": earlier.channel_id}
        content = for_page(queue, cases).to_json()
        message = Message.objects.create(
            queue=queue, escalation_id=cases.worst_id, purpose=Purpose.PAGE, content=content, **common
        )
        Notification.objects.create(
            paging_id=earlier.paging_id, alert=earlier.alert, message=message, is_news=False, is_urgent=False, **common
        )

    click.once(change)


def _open_member(click: Click) -> Escalation:
    """A claim covers an incident, which outlasts the failure that its button names."""
    if click.escalation.is_open:
        return click.escalation
    paging = click.get_paging()
    if other := paging and Incident(paging).worst_open():
        return other
    raise NotOpen(click.escalation)
