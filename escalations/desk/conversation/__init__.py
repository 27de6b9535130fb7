"""Shows a transcript as a conversation."""

from escalations.desk.conversation.pages import CASE_PAGE_SIZE, PAGE_SIZE, Conversation

__all__ = ["CASE_PAGE_SIZE", "PAGE_SIZE", "Conversation"]
