from typing import Any

from django import template

from escalations.models import Escalation
from escalations.queries.transcripts import transcript_of
from escalations.web.transcripts.conversation import ON_CASE_PAGE, Conversation

register = template.Library()


@register.inclusion_tag("transcripts/_end.html")
def case_transcript(escalation: Escalation) -> dict[str, Any]:
    transcript = transcript_of(escalation)
    conversation = Conversation(transcript.content if transcript else None)
    if not conversation.parts:
        return {}
    return {"transcript": transcript, "conversation": conversation, "page": conversation.page(ON_CASE_PAGE)}
