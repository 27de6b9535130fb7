from django.db import transaction

from escalations.cases.actions import closing
from escalations.cases.mentions import Mentions, find_mentions
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.redaction import redact_text
from escalations.models import Actor, Escalation, User
from escalations.models.escalations import Comment


def add_comment(escalation: Escalation, text: str, user: User) -> Mentions:
    """Save a comment, and notify the colleagues that it mentions."""
    text = redact_text(text)
    mentions = find_mentions(text, escalation.queue_id)
    colleague_ids = [member.pk for member in mentions.members if member != user]
    with transaction.atomic():
        escalation = closing.lock(escalation)
        comment = Comment.objects.create(escalation=escalation, author=user, text=text)
        data = {"mentioned": colleague_ids} if colleague_ids else {}
        record_event(EventType.COMMENTED, Actor.operator(user), escalation, comment=comment.pk, **data)
    return mentions
