from collections.abc import Mapping
from typing import Any

from escalations.lib.json import codec
from escalations.models import BriefRevision, Task, prepared_sql


def save_revision(task: Task, content: Mapping[str, Any], source: str, *, first: bool = False) -> BriefRevision:
    """Return the task's latest revision if it has this content, or else save a new one. The task must be locked."""
    revision = BriefRevision(task=task, number=1, content=content, digest=codec.digest(content), source=source)
    if not first and (latest := task.briefs.defer("content").order_by("-number").first()):
        if latest.digest == revision.digest:
            latest.content = content
            return latest
        revision.number = latest.number + 1
    prepared_sql.insert(revision)
    return revision
