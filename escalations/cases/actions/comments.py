from django.db import transaction

from escalations.cases.actions import closing
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.redaction import redact_text
from escalations.models import Actor, Escalation, User
from escalations.models.escalations import Comment


def add_comment(escalation: Escalation, text: str, user: User) -> None:
    text = redact_text(text)
    with transaction.atomic():
        escalation = closing.lock(escalation)
        comment = Comment.objects.create(escalation=escalation, author=user, text=text)
        record_event(EventType.COMMENTED, Actor.operator(user), escalation, comment=comment.pk)
