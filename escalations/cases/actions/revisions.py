from collections.abc import Mapping
from typing import Any

from escalations.lib import prepared_sql
from escalations.lib.json import codec
from escalations.models import BriefRevision, Task

_LATEST = (
    "SELECT id, number, digest, source FROM escalations_briefrevision WHERE task_id = %s ORDER BY number DESC LIMIT 1"
)


def save_revision(task: Task, content: Mapping[str, Any], source: str, *, first: bool = False) -> BriefRevision:
    """The task's latest revision if it says the same, or else a new one. The task is locked."""
    digest = codec.digest(content)
    revision = BriefRevision(task=task, number=1, content=content, digest=digest, source=source)
    if not first and (latest := prepared_sql.execute(_LATEST, [task.pk])):
        pk, number, latest_digest, latest_source = latest[0]
        if latest_digest == digest:
            revision.pk, revision.number, revision.source = pk, number, latest_source
            return revision
        revision.number = number + 1
    prepared_sql.insert(revision)
    return revision
