"""Which of a page's optional parts may have something to show, and whether paging may have something to do.

Most have nothing. One prepared statement says so for all of them, in less time than the ORM takes to ask for one.
"""

from django.db import connection

from escalations import clock
from escalations.lib import prepared_sql
from escalations.models import Escalation, User
from escalations.models.oncall import Paging

_ON_EVERY_PAGE = {
    "schedules": "escalations_schedule",
    "failing_messages": "escalations_message WHERE is_failing",
    "needy_batches": "escalations_batch WHERE needs_author AND author_id = %(user)s",
}
_ON_THE_QUEUE = {
    "claims": "escalations_escalation WHERE state = 'open' AND claim_expires_at IS NOT NULL",
    "snoozes": "escalations_escalation WHERE state = 'open' AND snoozed_until IS NOT NULL",
}
_ON_A_CASE = {
    "suggestion": "escalations_suggestion WHERE escalation_id = %(escalation)s",
    "batches": "escalations_batchmember WHERE escalation_id = %(escalation)s",
    "transcripts": "escalations_transcript WHERE task_id = %(task)s",
    "pagings": "escalations_paging WHERE key = %(key)s",
    "rules": "escalations_rule WHERE queue_id = %(queue)s AND fingerprint = %(fingerprint)s",
    "tried_decisions": "escalations_trieddecision WHERE queue_id = %(queue)s AND fingerprint = %(fingerprint)s",
}
_FOR_PAGING = {
    "cues": "escalations_cue",
    "timers": "escalations_paging WHERE wake_at <= %(now)s",
    "notices": "escalations_notice WHERE due_at <= %(now)s",
    "messages": "escalations_message WHERE state = 'pending'",
}


def on_every_page(user: User) -> set[str]:
    return _present(_ON_EVERY_PAGE, user=user.pk)


def on_the_queue() -> set[str]:
    return _present(_ON_THE_QUEUE)


def on_a_case(escalation: Escalation) -> set[str]:
    about = {"task": escalation.task_id, "queue": escalation.queue_id, "fingerprint": escalation.fingerprint}
    return _present(_ON_A_CASE, escalation=escalation.pk, key=Paging.key_of(escalation), **about)


def for_paging() -> set[str]:
    return _present(_FOR_PAGING, now=connection.ops.adapt_datetimefield_value(clock.now()))


def _present(parts: dict[str, str], **values: object) -> set[str]:
    [found] = prepared_sql.execute(
        "SELECT " + ", ".join(f"EXISTS (SELECT 1 FROM {rows})" for rows in parts.values()), values
    )
    return {name for name, exists in zip(parts, found, strict=True) if exists}
