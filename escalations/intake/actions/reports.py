"""Store a report, and open, join or withdraw the task's escalation."""

from dataclasses import dataclass, replace
from datetime import timedelta

from django.db import transaction

from escalations import clock, triage
from escalations.approvals import filing
from escalations.callbacks.actions.outbox import add_callback
from escalations.cases.actions.claims import keep_snooze, record_severity
from escalations.cases.actions.closing import lock, record_withdrawal
from escalations.cases.actions.follow_ups import record_follow_up
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.intake.actions import routing
from escalations.intake.actions.outcomes import record_outcome
from escalations.intake.actions.tasks import TaskRecorder
from escalations.intake.old_fingerprints import compute_old_fingerprint
from escalations.intake.parsing.reports import Report
from escalations.lib.json import codec
from escalations.lib.redaction import redact
from escalations.lib.text import storable
from escalations.models import Actor, Agent, Escalation, Kind, Outcome, Severity, Task, TaskState, prepared_sql
from escalations.outages.actions import reports as outages
from escalations.triage.types import Assessment, AttemptInput, Round, Verdict
from escalations.triage.verdicts import describe_failure

_TASK_STATE_AFTER = {"complete": TaskState.COMPLETED, "stop": TaskState.STOPPED, "escalate": TaskState.ESCALATED}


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


def report_attempt(agent: Agent, report: Report) -> TriageResult:
    """Triage an attempt, store it, and escalate if the verdict says so."""
    attempt = report.attempt
    assessment = triage.assess(attempt, agent.queue.error_lines, now=clock.now())
    failure = describe_failure(attempt, assessment) if assessment.failed else None
    verdict = triage.judge(attempt, assessment, Round(), agent.queue.limits, failure)  # As a task's first attempt.
    old = compute_old_fingerprint(attempt) if verdict.action == "escalate" else None
    with transaction.atomic(savepoint=False):
        recorder = TaskRecorder(agent, report, [attempt], _TASK_STATE_AFTER.get(verdict.action, TaskState.RUNNING))
        if decided := recorder.decided_meanwhile(is_success=verdict.action == "complete"):
            return _record_late(recorder, assessment, decided)
        check = outages.OutageCheck(recorder.task, attempt, assessment, report.timeout_seconds)
        round_before = replace(recorder.round, outage=check.standing)
        if not recorder.is_new or check.standing != "none":
            verdict = triage.judge(attempt, assessment, round_before, agent.queue.limits, failure)
        recorder.add(attempt, assessment, verdict)
        if verdict.action == "complete":
            check.record_success()
            record_outcome(recorder.task, Outcome.WORKED)
        elif assessment.failed or (verdict.action == "escalate" and not recorder.open_failure):
            check.record_failure()
            record_outcome(recorder.task, Outcome.FAILED, in_outage=verdict.escalation_reason == "outage")

        escalation = None
        if verdict.action != "escalate":
            _apply_verdict(recorder, verdict)
        elif recorder.open_failure:
            check.record_join(recorder.open_failure)
            escalation = _join(recorder, recorder.open_failure)
        else:
            escalation = _open(recorder, attempt, assessment, round_before, verdict.escalation_reason, old, check)
        recorder.save_attached(escalation)
    return TriageResult(recorder.task, assessment, verdict, escalation)


def file_escalation(agent: Agent, report: Report) -> EscalationResult:
    """Ask for a decision, without triage."""
    attempts = list(report.earlier_attempts)
    if report.is_attempt or not attempts:
        attempts.append((report.attempt, None))
    assessments = [triage.assess(attempt, agent.queue.error_lines, now=clock.now()) for attempt, _ in attempts]
    # The summary describes the latest attempt that isn't a check-in.
    latest = max((i for i, assessment in enumerate(assessments) if assessment.failure_type), default=len(attempts) - 1)
    is_failure = report.request.kind == Kind.FAILURE
    to_store = [attempt for attempt, _ in attempts] if report.is_attempt or report.earlier_attempts else []
    old = compute_old_fingerprint(attempts[latest][0]) if is_failure else None
    with transaction.atomic(savepoint=False):
        recorder = TaskRecorder(agent, report, to_store, TaskState.ESCALATED if is_failure else TaskState.RUNNING)
        for index, (attempt, at) in enumerate(attempts):
            if index == latest:
                round_before = recorder.round
            if to_store:
                recorder.add(attempt, assessments[index], at=at)
        if is_failure or any(assessment.failed for assessment in assessments):
            record_outcome(recorder.task, Outcome.FAILED)
        if is_failure and recorder.open_failure:
            outages.exclude(recorder.open_failure)
            result = EscalationResult(_join(recorder, recorder.open_failure), joined=True)
        else:
            escalation = _open(recorder, attempts[latest][0], assessments[latest], round_before, "requested", old)
            result = EscalationResult(escalation, joined=False)
        recorder.save_attached(result.escalation)
    return result


@transaction.atomic
def add_repeated_callback(escalation: Escalation, url: str) -> tuple[Escalation, list[str]]:
    """Add a repeated report's URL if the escalation is still open. Return it as it is now, and any warnings."""
    escalation = lock(escalation)
    return escalation, add_callback(escalation, url) if escalation.is_open else []


def _record_late(recorder: TaskRecorder, assessment: Assessment, decided: Escalation) -> TriageResult:
    """Store another copy's attempt with the round that it began in. It says nothing of whether the decision worked."""
    task = recorder.task
    attempt = recorder.report.attempt
    verdict = triage.judge(attempt, assessment, Round(is_decided=True), task.queue.limits)
    recorder.add(attempt, assessment, verdict, round=recorder.report.resumed_round)
    # Other processes resume from the task's latest transcript and state, which this copy's must not replace.
    recorder.report = replace(recorder.report, transcript=None, resume_state=None)
    recorder.save(decided)
    record_event(
        EventType.ATTEMPT_REPORTED, Actor.agent(task.agent), task, attempt=task.attempt_count, verdict=verdict.action
    )
    recorder.save_attached(decided)
    return TriageResult(task, assessment, verdict, decided)


def _apply_verdict(recorder: TaskRecorder, verdict: Verdict) -> None:
    task = recorder.task
    if recorder.open_failure:  # The attempt succeeded: anything else would have joined it.
        record_withdrawal(recorder.open_failure, recovered=True)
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
    actor = Actor.agent(escalation.agent)
    record_event(EventType.JOINED, actor, escalation, attempt=recorder.task.attempt_count)
    record_follow_up(escalation, recorder.brief, recorder.report.question)
    if url := recorder.report.callback_url:
        recorder.report.warnings.extend(add_callback(escalation, url))
    severity = recorder.report.severity
    if severity and severity > escalation.severity:
        record_severity(escalation, severity, actor)
    return escalation


def _open(
    recorder: TaskRecorder,
    attempt: AttemptInput,
    assessment: Assessment,
    round_before: Round,
    reason: str,
    old_fingerprint: str | None = None,  # If the caller could compute it before the transaction.
    check: outages.OutageCheck | None = None,
) -> Escalation:
    task = recorder.task
    report = recorder.report
    request = report.request
    now = clock.now()
    summary = triage.summarise(
        attempt, assessment, round_before, reason=reason, kind=request.kind, question=report.whole_question
    )
    diagnosis = assessment.diagnosis if request.kind == Kind.FAILURE else None
    restriction = filing.Restriction()
    if request.kind == Kind.APPROVAL:
        restriction = filing.restrict(task.queue, recorder.brief.content["call"]["name"], request.approvers)
    kept = {"approvers": redact(request.approvers.sent_names)} if restriction.unusable_names else {}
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
        approvals_required=restriction.required,
        approver_ids=restriction.approver_ids,
        reason=reason,
        summary=report.summary or storable(summary.line),
        explanation=storable(summary.detail),
        facts=summary.facts | ({"title": "", "subtitle": ""} if report.summary else {}),
        labels=report.labels,
        extra=report.extra | kept or None,
        error_class=diagnosis.error_class if diagnosis else "",
        fingerprint=diagnosis.fingerprint if diagnosis else "",
        old_fingerprint=(old_fingerprint or compute_old_fingerprint(attempt)) if diagnosis else None,
        severity=report.severity or Severity.NORMAL,
        parked_at=now if report.callback_url else None,
        has_callback=bool(report.callback_url),
    )
    if check:
        check.prepare(escalation)
    has_rule = prepared_sql.insert_escalation(escalation)
    if report.callback_url:  # Before routing, in which a rule may decide.
        add_callback(escalation, report.callback_url, is_new=True)
    if request.kind == Kind.FAILURE:
        task.state = TaskState.ESCALATED
    recorder.save(escalation)
    record_event(
        EventType.OPENED,
        Actor.agent(task.agent),
        escalation,
        kind=request.kind,
        reason=escalation.reason,
        severity=escalation.get_severity_display(),
        attempt=task.attempt_count,
        brief_digest=recorder.brief.digest,
        question_digest=codec.digest(report.question) if report.question else None,
        **restriction.event_data,
    )
    report.warnings.extend(filing.warnings(escalation, restriction))
    if check:
        check.save(escalation)
    if request.kind == Kind.FAILURE and not recorder.is_new:
        keep_snooze(escalation)
    routing.route(escalation, has_rule=has_rule)
    return escalation
