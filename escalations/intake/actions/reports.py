"""What happens when an agent reports."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction

from escalations import clock, triage
from escalations.cases.actions.closing import record_withdrawal
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.intake.actions import routing
from escalations.intake.actions.outcomes import record_outcome
from escalations.intake.actions.tasks import TaskRecorder
from escalations.intake.parsing.reports import Report
from escalations.lib.json import codec
from escalations.lib.text import storable
from escalations.models import Actor, Agent, Escalation, Kind, Outcome, Severity, Task, TaskState, prepared_sql
from escalations.triage.types import Assessment, AttemptInput, Round, Verdict

_TASK_STATE_AFTER = {"complete": TaskState.COMPLETED, "stop": TaskState.STOPPED}


@dataclass(frozen=True, slots=True)
class EscalationResult:
    escalation: Escalation
    joined: bool


@dataclass(frozen=True, slots=True)
class TriageResult:
    task: Task
    assessment: Assessment
    verdict: Verdict
    escalation: Escalation | None


def file_escalation(agent: Agent, report: Report) -> EscalationResult:
    """Ask for a decision, without triage."""
    attempts = [(each.attempt, each.at) for each in report.earlier]
    if report.is_attempt or not attempts:
        attempts.append((report.attempt, None))
    assessments = [triage.assess(attempt, agent.queue.error_lines) for attempt, _ in attempts]
    # What stopped it is the latest try that tells of anything.
    telling = max((index for index, each in enumerate(assessments) if each.failure_type), default=len(attempts) - 1)
    failure = report.request.kind == Kind.FAILURE
    with transaction.atomic(savepoint=False):
        recorder = TaskRecorder(agent, report)
        for index, (attempt, at) in enumerate(attempts):
            if index == telling:
                before = recorder.round
            if report.is_attempt or report.earlier:
                recorder.add(attempt, assessments[index], at=at)
        if failure or any(each.failed for each in assessments):
            record_outcome(recorder.task, Outcome.FAILED)
        if failure and recorder.open_failure:
            return EscalationResult(_join(recorder, recorder.open_failure), joined=True)
        return EscalationResult(
            _open(recorder, attempts[telling][0], assessments[telling], before, "requested"), joined=False
        )


def report_attempt(agent: Agent, report: Report) -> TriageResult:
    attempt = report.attempt
    assessment = triage.assess(attempt, agent.queue.error_lines)
    with transaction.atomic(savepoint=False):
        recorder = TaskRecorder(agent, report)
        before = recorder.round
        verdict = triage.judge(attempt, assessment, before, agent.queue.limits)
        recorder.add(attempt, assessment, verdict)
        if verdict.action == "complete":
            record_outcome(recorder.task, Outcome.WORKED)
        elif assessment.failed or (verdict.action == "escalate" and not recorder.open_failure):
            record_outcome(recorder.task, Outcome.FAILED)

        escalation = None
        if verdict.action != "escalate":
            _answer(recorder, verdict)
        elif recorder.open_failure:
            escalation = _join(recorder, recorder.open_failure)
        else:
            escalation = _open(recorder, attempt, assessment, before, verdict.escalation_reason)
    return TriageResult(recorder.task, assessment, verdict, escalation)


def _answer(recorder: TaskRecorder, verdict: Verdict) -> None:
    task, recovered = recorder.task, recorder.open_failure
    if recovered:  # Only a success gets past an open failure.
        record_withdrawal(recovered, recovered=True)
    elif verdict.action == "complete":
        task.start_round()
    if verdict.action == "complete":
        task.needs_person = False
    task.state = _TASK_STATE_AFTER.get(verdict.action, TaskState.RUNNING)
    recorder.save(None)
    record_event(
        EventType.ATTEMPT_REPORTED, Actor.agent(task.agent), task, attempt=task.attempt_count, verdict=verdict.action
    )


def _join(recorder: TaskRecorder, escalation: Escalation) -> Escalation:
    recorder.save(escalation)
    actor, was = Actor.agent(escalation.agent), Severity(escalation.severity)
    record_event(EventType.JOINED, actor, escalation, attempt=recorder.task.attempt_count)
    if (severity := recorder.report.severity) and Severity[severity.upper()] > was:
        escalation.severity = Severity[severity.upper()]
        escalation.save(update_fields=["severity"])
        record_event(EventType.SEVERITY_CHANGED, actor, escalation, **{"from": was.label, "to": severity})
    return escalation


def _open(
    recorder: TaskRecorder, attempt: AttemptInput, assessment: Assessment, before: Round, reason: str
) -> Escalation:
    task, report, request, now = recorder.task, recorder.report, recorder.report.request, clock.now()
    summary = triage.summarise(attempt, assessment, before, reason=reason, kind=request.kind, question=report.question)
    diagnosis = assessment.diagnosis if request.kind == Kind.FAILURE else None
    escalation = Escalation(
        queue=task.queue,
        agent=task.agent,
        task=task,
        created_at=now,
        kind=request.kind,
        brief=recorder.brief,
        question=report.question,
        allowed_actions=list(request.allowed_actions),
        editable=request.editable,
        result_schema=request.result_schema,
        deadline_at=None if report.timeout_seconds is None else now + timedelta(seconds=report.timeout_seconds),
        on_timeout=report.on_timeout,
        reason=reason,
        summary=report.summary or storable(summary.line),
        explanation=storable(summary.detail),
        facts=summary.facts | ({"title": "", "subtitle": ""} if report.summary else {}),
        labels=report.labels,
        extra=report.extra or None,
        error_class=diagnosis.error_class if diagnosis else "",
        fingerprint=diagnosis.fingerprint if diagnosis else "",
        severity=Severity[(report.severity or "normal").upper()],
    )
    prepared_sql.insert(escalation)
    if request.kind == Kind.FAILURE:
        task.state = TaskState.ESCALATED
    recorder.save(escalation)
    record_event(
        EventType.OPENED,
        Actor.agent(task.agent),
        escalation,
        kind=request.kind,
        reason=reason,
        severity=Severity(escalation.severity).label,
        attempt=task.attempt_count,
        brief_digest=recorder.brief.digest,
        question_digest=codec.digest(report.question) if report.question else None,
    )
    routing.route(escalation)
    return escalation
