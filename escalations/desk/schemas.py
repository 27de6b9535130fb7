from datetime import datetime

from ninja import Field, Schema

from escalations.desk.forms.case import MAX_COMMENT, MAX_SNOOZE_MINUTES


class Assignment(Schema):
    user: str | None = Field(description="The name of an operator or admin of the queue, or null to unassign.")


class Snooze(Schema):
    minutes: float = Field(ge=0, le=MAX_SNOOZE_MINUTES, description="0 ends the snooze.")


class NewComment(Schema):
    text: str = Field(min_length=1, max_length=MAX_COMMENT, description="`@name` notifies a member of the queue.")


class Comment(Schema):
    id: str
    author: str
    text: str
    created_at: datetime


class CommentList(Schema):
    items: list[Comment]
    next_cursor: str | None
