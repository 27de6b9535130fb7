import re
from typing import Any

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from escalations.desk.conversation import ON_CASE_PAGE, Conversation
from escalations.desk.queries.case import transcript_of
from escalations.models import Escalation

register = template.Library()

_EMPHASIS = re.compile(r"(?<!`)`([^`\n]{1,200})`(?!`)|(?<![\w*])\*\*(?=\w)([^*`\n]{1,200})(?<=\S)\*\*(?![\w*])")


@register.filter
def emphasised(text: str) -> SafeString:
    """Markdown's `code` and **bold**, which models write all the time. Never its links, images or HTML."""
    return mark_safe(_EMPHASIS.sub(_emphasise, escape(text), count=100))


def _emphasise(match: re.Match[str]) -> str:
    return f"<code>{match[1]}</code>" if match[1] else f"<b>{match[2]}</b>"


@register.inclusion_tag("desk/transcripts/_end.html")
def case_transcript(escalation: Escalation) -> dict[str, Any]:
    transcript = transcript_of(escalation)
    conversation = Conversation(transcript.content if transcript else None)
    if not conversation.parts:
        return {}
    return {"transcript": transcript, "conversation": conversation, "page": conversation.page(ON_CASE_PAGE)}
