from typing import Any

from escalations.documents import codec
from escalations.models import BriefRevision, Task


def keep_revision(task: Task, content: dict[str, Any], source: str, *, first: bool = False) -> BriefRevision:
    """The task's latest revision if it says the same, or else a new one. The task is locked."""
    digest = codec.digest(content)
    latest = None if first else task.briefs.defer("content").order_by("-number").first()
    if latest and latest.digest == digest:
        latest.content = content
        return latest
    number = latest.number + 1 if latest else 1
    return BriefRevision.objects.create(task=task, number=number, content=content, digest=digest, source=source)
