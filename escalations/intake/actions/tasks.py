"""A task's record, as a report finds it and adds to it."""

from datetime import datetime

from escalations import clock
from escalations.cases.actions.closing import apply_deadline
from escalations.cases.actions.revisions import save_revision
from escalations.cases.briefs import goal_of
from escalations.intake.parsing.reports import Report
from escalations.lib.json.codec import as_text
from escalations.lib.redaction import redact_id, redact_text
from escalations.lib.text import clip, one_line
from escalations.models import (
    Agent,
    Attempt,
    BriefRevision,
    Escalation,
    Kind,
    Task,
    Transcript,
    prepared_sql,
)
from escalations.triage.types import Assessment, AttemptInput, EarlierFailure, Round, Verdict

_IDS = ("brief_id", "run_id", "parent_brief_id")
_DESCRIBED = ("goal", *_IDS)
_PROGRESS = ("state", "attempt_count", "round", "round_cost_usd", "awaits_outcome", "needs_person", "updated_at")


class TaskRecorder:
    """Locks the report's task, or makes it. Use it inside a transaction, and `save` before that ends."""

    def __init__(self, agent: Agent, report: Report) -> None:
        self.report = report
        described = _describe(report)
        self.task = Task(agent=agent, queue=agent.queue, name=report.task_name, **described)
        new = prepared_sql.insert(self.task, ignore_conflict=True)
        if not new:
            self.task = prepared_sql.lock_task(agent, report.task_name)
            self.task.agent = agent
            self.task.queue = agent.queue
            for name, value in described.items():
                setattr(self.task, name, value or getattr(self.task, name))
        self.open_failure = None if new else self._find_open_failure()
        self.brief = save_revision(self.task, report.attempt.brief, BriefRevision.Source.AGENT, first=new)
        self._failures = [] if new else self._read_failures()
        self._attempts: list[Attempt] = []

    @property
    def round(self) -> Round:
        return Round(tuple(self._failures), self.task.round_cost_usd, self.open_failure is not None)

    def add(
        self, attempt: AttemptInput, assessment: Assessment, verdict: Verdict | None = None, at: datetime | None = None
    ) -> None:
        task, diagnosis = self.task, assessment.diagnosis
        task.attempt_count += 1
        task.round_cost_usd += attempt.cost_usd or 0
        row = Attempt(
            task=task,
            number=task.attempt_count,
            round=task.round,
            brief=self.brief,
            at=at or clock.now(),
            result=attempt.result,
            error=attempt.error,
            operation=attempt.operation,
            evidence=attempt.evidence or None,
            extra=(self.report.extra or None) if attempt is self.report.attempt else None,
            confidence=attempt.confidence,
            cost_usd=attempt.cost_usd,
            failure_type=assessment.failure_type or "",
            failed=assessment.failed,
            error_class=diagnosis.error_class if diagnosis else "",
            fingerprint=diagnosis.fingerprint if diagnosis else "",
            signature=assessment.signature,
            operation_name=assessment.operation_name,
            headline=assessment.headline,
        )
        if verdict:
            row.verdict, row.verdict_line, row.verdict_reason = verdict.action, verdict.line, verdict.reason
            row.retry_delay_seconds = verdict.retry_delay_seconds
            row.suggestion = verdict.modification_suggestion or ""
        self._attempts.append(row)
        if assessment.failed:
            self._failures.append(EarlierFailure(assessment.operation_name, assessment.signature, assessment.headline))

    def save(self, escalation: Escalation | None) -> None:
        for row in self._attempts:
            row.escalation = escalation
            prepared_sql.insert(row)
        if self.report.transcript is not None:
            number = self.task.attempt_count if self._attempts else None
            Transcript.objects.create(
                task=self.task, escalation=escalation, attempt_number=number, content=self.report.transcript
            )
        self.task.updated_at = clock.now()
        prepared_sql.update(self.task, *_DESCRIBED, *_PROGRESS)

    def _find_open_failure(self) -> Escalation | None:
        found = None
        for escalation in prepared_sql.open_escalations(self.task):
            escalation.task, escalation.agent, escalation.queue = self.task, self.task.agent, self.task.queue
            apply_deadline(escalation)
            if escalation.is_open and escalation.kind == Kind.FAILURE:
                found = escalation
        return found

    def _read_failures(self) -> list[EarlierFailure]:
        # Attempts that join an open failure are the only ones without a bound, and no verdict on them needs these.
        if self.open_failure:
            return []
        failed = self.task.attempts.filter(round=self.task.round, failed=True).order_by("number")
        return [EarlierFailure(*row) for row in failed.values_list("operation_name", "signature", "headline")]


def _describe(report: Report) -> dict[str, str]:
    brief = report.attempt.brief
    described = {key: "" if brief.get(key) is None else redact_id(clip(as_text(brief[key]), 200)) for key in _IDS}
    return described | {"goal": one_line(redact_text(goal_of(brief)[:20_000]), 300)}
