"""What happens when an agent reports."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction

from escalations import clock, triage
from escalations.cases.actions.closing import record_withdrawal
from escalations.events import actions as event_actions
from escalations.intake.actions import routing
from escalations.intake.actions.outcomes import record_outcome
from escalations.intake.actions.tasks import TaskLedger
from escalations.intake.parsing.reports import Filing
from escalations.lib import prepared_sql
from escalations.lib.json import codec
from escalations.lib.text import storable
from escalations.models import Actor, Agent, Escalation, Kind, Outcome, Severity, Task, TaskState
from escalations.triage.types import Assessment, Report, Round, Verdict

_TASK_STATE_AFTER = {"complete": TaskState.COMPLETED, "stop": TaskState.STOPPED}


@dataclass(frozen=True, slots=True)
class Filed:
    escalation: Escalation
    joined: bool


@dataclass(frozen=True, slots=True)
class Triaged:
    task: Task
    assessment: Assessment
    verdict: Verdict
    escalation: Escalation | None


def file_escalation(agent: Agent, filing: Filing) -> Filed:
    """Ask for a decision, without triage."""
    tries = [(each.report, each.at) for each in filing.earlier]
    if filing.is_attempt or not tries:
        tries.append((filing.report, None))
    assessments = [triage.assess(report, agent.queue.error_lines) for report, _ in tries]
    # What stopped it is the latest try that tells of anything.
    telling = max((index for index, each in enumerate(assessments) if each.failure_type), default=len(tries) - 1)
    failure = filing.ask.kind == Kind.FAILURE
    with transaction.atomic(savepoint=False):
        ledger = TaskLedger(agent, filing, TaskState.ESCALATED if failure else TaskState.RUNNING)
        for index, (report, at) in enumerate(tries):
            if index == telling:
                before = ledger.round
            if filing.is_attempt or filing.earlier:
                ledger.add(report, assessments[index], at=at)
        if failure or any(each.failed for each in assessments):
            record_outcome(ledger.task, Outcome.FAILED)
        if failure and ledger.open_failure:
            return Filed(_join(ledger, ledger.open_failure), joined=True)
        return Filed(_open(ledger, tries[telling][0], assessments[telling], before, "requested"), joined=False)


def report_attempt(agent: Agent, filing: Filing) -> Triaged:
    report = filing.report
    assessment = triage.assess(report, agent.queue.error_lines)
    permanent = assessment.diagnosis and assessment.diagnosis.error_class == "permanent"
    with transaction.atomic(savepoint=False):
        ledger = TaskLedger(agent, filing, TaskState.ESCALATED if permanent else TaskState.RUNNING)
        before = ledger.round
        verdict = triage.judge(report, assessment, before, agent.queue.limits)
        ledger.add(report, assessment, verdict)
        if verdict.action == "complete":
            record_outcome(ledger.task, Outcome.WORKED)
        elif assessment.failed or (verdict.action == "escalate" and not ledger.open_failure):
            record_outcome(ledger.task, Outcome.FAILED)

        escalation = None
        if verdict.action != "escalate":
            _answer(ledger, verdict)
        elif ledger.open_failure:
            escalation = _join(ledger, ledger.open_failure)
        else:
            escalation = _open(ledger, report, assessment, before, verdict.escalation_reason)
    return Triaged(ledger.task, assessment, verdict, escalation)


def _answer(ledger: TaskLedger, verdict: Verdict) -> None:
    task, recovered = ledger.task, ledger.open_failure
    if recovered:  # Only a success gets past an open failure.
        record_withdrawal(recovered, recovered=True)
    elif verdict.action == "complete":
        task.start_round()
    if verdict.action == "complete":
        task.needs_person = False
    task.state = _TASK_STATE_AFTER.get(verdict.action, TaskState.RUNNING)
    ledger.save(None)
    event_actions.record(
        "attempt.reported", Actor.agent(task.agent), task, attempt=task.attempt_count, verdict=verdict.action
    )


def _join(ledger: TaskLedger, escalation: Escalation) -> Escalation:
    ledger.save(escalation)
    actor, was = Actor.agent(escalation.agent), Severity(escalation.severity)
    event_actions.record("escalation.joined", actor, escalation, attempt=ledger.task.attempt_count)
    if (severity := ledger.filing.severity) and Severity[severity.upper()] > was:
        escalation.severity = Severity[severity.upper()]
        escalation.save(update_fields=["severity"])
        event_actions.record("escalation.severity_changed", actor, escalation, **{"from": was.label, "to": severity})
    return escalation


def _open(ledger: TaskLedger, report: Report, assessment: Assessment, before: Round, reason: str) -> Escalation:
    task, filing, ask, now = ledger.task, ledger.filing, ledger.filing.ask, clock.now()
    summary = triage.summarise(report, assessment, before, reason=reason, kind=ask.kind, question=filing.question)
    diagnosis = assessment.diagnosis if ask.kind == Kind.FAILURE else None
    escalation = Escalation(
        queue=task.queue,
        agent=task.agent,
        task=task,
        created_at=now,
        kind=ask.kind,
        brief=ledger.brief,
        question=filing.question,
        allowed_actions=list(ask.allowed_actions),
        editable=ask.editable,
        result_schema=ask.result_schema,
        deadline_at=None if filing.timeout_seconds is None else now + timedelta(seconds=filing.timeout_seconds),
        on_timeout=filing.on_timeout,
        reason=reason,
        summary=filing.summary or storable(summary.line),
        explanation=storable(summary.detail),
        labels=filing.labels,
        extra=filing.extra or None,
        error_class=diagnosis.error_class if diagnosis else "",
        fingerprint=diagnosis.fingerprint if diagnosis else "",
        severity=Severity[(filing.severity or "normal").upper()],
    )
    prepared_sql.insert(escalation)
    if ask.kind == Kind.FAILURE:
        task.state = TaskState.ESCALATED
    ledger.save(escalation)
    event_actions.record(
        "escalation.opened",
        Actor.agent(task.agent),
        escalation,
        kind=ask.kind,
        reason=reason,
        severity=Severity(escalation.severity).label,
        attempt=task.attempt_count,
        brief_digest=ledger.brief.digest,
        question_digest=codec.digest(filing.question) if filing.question else None,
    )
    routing.route(escalation)
    return escalation
