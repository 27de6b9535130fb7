from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter

from django.db.models import Q

from escalations import clock
from escalations.attachments.actions import store_attached
from escalations.cases.actions.closing import apply_due
from escalations.cases.actions.revisions import save_revision
from escalations.cases.briefs import get_goal
from escalations.intake.parsing.reports import Report
from escalations.lib.json.codec import as_text
from escalations.lib.redaction import redact_id, redact_text
from escalations.lib.text import clip, one_line
from escalations.models import Agent, Attempt, BriefRevision, Escalation, Kind, State, Task, prepared_sql
from escalations.models.runs import ResumeState
from escalations.triage.types import Assessment, AttemptInput, EarlierFailure, Round, Verdict

_ID_FIELDS = ("brief_id", "run_id", "parent_brief_id")
_STATE_FIELDS = ("state", "attempt_count", "round", "first_round", "round_cost_usd", "awaits_outcome", "needs_person")
_get_state = attrgetter(*_STATE_FIELDS)


class TaskRecorder:
    """Locks or creates a report's task, and adds attempts to it. Create it and `save` it in one transaction."""

    def __init__(self, agent: Agent, report: Report, attempts: Sequence[AttemptInput], expected_state: str) -> None:
        """A new task is inserted as if it had these attempts and this state, so that `save` needn't update it."""
        self.report = report
        self.open_failure: Escalation | None = None
        self._failures: list[EarlierFailure] = []
        self._attempts: list[Attempt] = []
        from_brief = _task_fields(report)
        self.task = Task(agent=agent, queue=agent.queue, name=report.task_name, state=expected_state, **from_brief)
        self.task.attempt_count = len(attempts)
        self.task.round_cost_usd = sum(attempt.cost_usd or 0 for attempt in attempts)
        self.is_new = prepared_sql.insert(self.task, ignore_conflict=True)
        self._inserted_state = _get_state(self.task) if self.is_new else None
        if self.is_new:
            self.task.attempt_count = 0  # `add` counts them.
            self.task.round_cost_usd = 0
        else:
            self.task = prepared_sql.lock_task(agent, report.task_name)
            self.task.agent = agent
            self.task.queue = agent.queue
            for name, value in from_brief.items():
                setattr(self.task, name, value or getattr(self.task, name))
            self._load_round()
        self.brief = save_revision(self.task, report.attempt.brief, BriefRevision.Source.AGENT, first=self.is_new)
        self._locked_at = clock.now()  # Before the report's event, by which retention finds what is due.

    @property
    def round(self) -> Round:
        task = self.task
        return Round(tuple(self._failures), task.round_cost_usd, self.open_failure is not None, task.passed_confidence)

    def decided_meanwhile(self, *, is_success: bool) -> Escalation | None:
        """The failure whose decision closed the round that the report's attempt began in, if it answers the attempt."""
        began_in = self.report.resumed_round
        if began_in is None or began_in >= self.task.round:
            return None
        if is_success and began_in >= self.task.job:  # The resubmitted work is done, so nobody need repeat it.
            return None
        joined = self.task.attempts.filter(round=began_in, escalation__isnull=False).values("escalation")
        decided = self.task.escalations.filter(pk__in=joined, kind=Kind.FAILURE, state=State.DECIDED)
        # One that was fetched without a run is the attempt's own, from `escalate` inside its work.
        return decided.filter(Q(resumed_at__isnull=False) | Q(fetched_at=None)).first()

    def add(
        self,
        attempt: AttemptInput,
        assessment: Assessment,
        verdict: Verdict | None = None,
        at: datetime | None = None,
        round: int | None = None,
    ) -> None:
        task = self.task
        diagnosis = assessment.diagnosis
        task.attempt_count += 1
        task.round_cost_usd += attempt.cost_usd or 0
        row = Attempt(
            task=task,
            number=task.attempt_count,
            round=round or task.round,
            brief=self.brief,
            at=at or clock.now(),
            result=attempt.result,
            result_wrapper=self.report.result_wrapper if attempt is self.report.attempt else None,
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
            row.verdict = verdict.action
            row.verdict_line = verdict.line
            row.verdict_reason = verdict.reason
            row.retry_delay_seconds = verdict.retry_delay_seconds
            row.suggestion = verdict.modification_suggestion or ""
        self._attempts.append(row)
        if assessment.failed:
            self._failures.append(EarlierFailure(assessment.operation_name, assessment.signature, assessment.headline))

    def save(self, escalation: Escalation | None) -> None:
        for row in self._attempts:
            row.escalation = escalation
            prepared_sql.insert(row)
        if transcript := self.report.transcript:
            transcript.task = self.task
            transcript.escalation = escalation
            transcript.attempt_number = self.task.attempt_count if self._attempts else None
            transcript.created_at = clock.now()
            transcript.save()
        if self.report.resume_state is not None:
            ResumeState.objects.update_or_create(task=self.task, defaults={"content": self.report.resume_state})
        if _get_state(self.task) != self._inserted_state:
            self.task.updated_at = clock.now()
            prepared_sql.update(self.task, "goal", "updated_at", *_ID_FIELDS, *_STATE_FIELDS)

    def save_attached(self, escalation: Escalation | None) -> None:
        """Save the report's attachments, links and traces. Call it last: it locks rows that other tasks share."""
        numbers = [row.number for row in self._attempts]
        earlier = zip(numbers, self.report.earlier_attached, strict=False)
        own = (max(numbers, default=None), self.report.attached)
        store_attached(self.task, escalation, [*earlier, own], self._locked_at)

    def _load_round(self) -> None:
        task = self.task
        for escalation in prepared_sql.open_escalations(task):
            escalation.task = task
            escalation.agent = task.agent
            escalation.queue = task.queue
            apply_due(escalation)
            if escalation.is_open and escalation.kind == Kind.FAILURE:
                self.open_failure = escalation
        # Any number of attempts can join an open failure, and their verdicts don't depend on earlier ones.
        if not self.open_failure:
            failed = task.attempts.filter(round=task.round, failed=True).order_by("number")
            rows = failed.values_list("operation_name", "signature", "headline")
            self._failures = [EarlierFailure(*row) for row in rows]


def _task_fields(report: Report) -> dict[str, str]:
    brief = report.attempt.brief
    ids = {key: "" if brief.get(key) is None else redact_id(clip(as_text(brief[key]), 200)) for key in _ID_FIELDS}
    return ids | {"goal": one_line(redact_text(get_goal(brief)[:20_000]), 300)}
