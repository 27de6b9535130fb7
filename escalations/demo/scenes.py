"""Interleaves scripted scenes on a simulated clock, so that the audit log is in time order."""

import heapq
import itertools
import random
from collections.abc import Generator, Iterator
from datetime import datetime, timedelta

from escalations import clock
from escalations.batches.actions import control, progress
from escalations.cases.actions import claims, comments, deadlines, deciding, polling
from escalations.cases.decision_templates import DecisionTemplate
from escalations.cases.decisions import parse_decision
from escalations.demo.jobs import Job, Json
from escalations.demo.live import POLL_SECONDS, Waiting
from escalations.demo.team import Team
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.intake.actions import reports, routing
from escalations.intake.parsing.reports import parse_attempt_report, parse_escalation_report
from escalations.models import Actor, Decision, Escalation, Outcome, Severity, User, Via
from escalations.models.advisor import Suggestion
from escalations.models.oncall import Message
from escalations.oncall.actions import paging
from escalations.oncall.message_types import Purpose
from escalations.outages.duties import heal_outages
from escalations.rules.actions import RuleOptions, create_rule
from escalations.runs import serializers
from escalations.runs.actions import resuming, turns

# A scene acts, and yields the seconds until it acts again.
Scene = Iterator[float]

_TICK_SECONDS = 3


class Timeline:
    def __init__(self) -> None:
        self._due: list[tuple[datetime, int, Scene]] = []
        self._order = itertools.count()

    def add(self, at: datetime, scene: Scene) -> None:
        heapq.heappush(self._due, (at, next(self._order), scene))

    def play(self, until: datetime) -> None:
        while self._due and self._due[0][0] <= until:
            at, _, scene = heapq.heappop(self._due)
            with clock.set_to(at):
                pause = next(scene, None)
            if pause is not None:
                self.add(at + timedelta(seconds=pause), scene)


class Simulation:
    def __init__(self, team: Team) -> None:
        self.team = team
        self.rng = random.Random(7)
        self.waiting: list[Waiting] = []
        self.held: dict[str, Waiting] = {}  # By task id, until the outage releases it.

    def on_shift(self) -> User:
        day, night, lead = self.team.colleagues
        if self.rng.random() < 0.2:
            return lead
        return day if 7 <= clock.now().hour < 19 else night

    def work(
        self, job: Job, brief: Json | None = None, seconds: tuple[float, float] = (15, 70)
    ) -> Generator[float, None, Escalation | None]:
        """Report the job's attempts. Return its escalation, or None if it succeeds."""
        agent = self.team.agents[job.agent]
        brief = brief or job.brief
        if job.ask:
            return reports.file_escalation(agent, parse_escalation_report(job.report(brief, job.ask))).escalation
        for failure in job.failures:
            triaged = reports.report_attempt(agent, parse_attempt_report(job.report(brief, failure)))
            if triaged.escalation:
                return triaged.escalation
            brief = dict(triaged.verdict.amended_brief or brief)
            yield triaged.verdict.retry_delay_seconds + self.rng.uniform(*seconds)
        self.succeed(job, brief)
        return None

    def succeed(self, job: Job, brief: Json) -> None:
        reports.report_attempt(self.team.agents[job.agent], parse_attempt_report(job.success(brief)))

    def finished(self, job: Job) -> Scene:
        """Play a job to its end, however many decisions that takes."""
        escalation = yield from self.work(job)
        while escalation:
            yield from self.answer(job, escalation)
            escalation = yield from self.follow_decision(job, escalation)

    def left_open(
        self,
        job: Job,
        claimed_by: User | None = None,
        assigned_to: User | None = None,
        snoozed_for: timedelta | None = None,
        approved_by: User | None = None,
    ) -> Scene:
        """Play a job until it escalates. The live agents take over from there."""
        escalation = yield from self.work(job)
        assert escalation, f"{job.task_id} was meant to escalate."
        self.waiting.append((job, escalation.public_id))
        if job.parks:
            resuming.park(escalation)
        if escalation.waiting_on:
            yield 40
            routing.pass_up(escalation, escalation.waiting_on)
        _simulate_paging(escalation)
        if job.advice:
            Suggestion.objects.create(escalation=escalation, model="the demo’s script", final=True, **job.advice)
        if snoozed_for:
            yield 600
            claims.snooze(escalation, clock.now() + snoozed_for, self.on_shift())
        if assigned_to:
            yield 300
            claims.assign(escalation, assigned_to, self.on_shift())
        if approved_by:
            yield 240
            _decide(escalation, job.decisions[0], Actor.operator(approved_by), Via.PAGE)
        if claimed_by:
            yield 120
            claims.claim(escalation, claimed_by)
            yield 45
            comments.add_comment(escalation, job.comment, claimed_by)

    def team_left_open(self, first_turn: Job) -> Scene:
        """Play a team's turns until one escalates."""
        job: Job | None = first_turn
        while job and (body := job.routing):
            report = parse_attempt_report({"task_id": body["task_id"], "brief": body["brief"]})
            turn = turns.start_turn(self.team.agents[job.agent], report, body["number"], body["agent"], body["payload"])
            job = job.as_turn(serializers.turn(turn)["ids"])
            yield self.rng.uniform(40, 120)
            if job.failures:
                yield from self.left_open(job)
                return
            self.succeed(job, job.brief)
            job = job.then

    def made_into_rule(self, job: Job) -> Scene:
        yield from self.finished(job)
        escalation = Escalation.objects.get(task__name=job.task_id)
        create_rule(escalation, self.team.colleagues[-1], RuleOptions(days=30))

    def batch(self, jobs: list[Job], message: str) -> Scene:
        """Fail many jobs from one cause, then decide them as a batch with canaries."""
        failed = {}
        for job in jobs:
            escalation = yield from self.work(job)
            assert escalation, f"{job.task_id} was meant to escalate."
            failed[escalation.pk] = job, escalation
            yield 20
        yield 900
        members = Escalation.objects.filter(pk__in=failed)
        template = DecisionTemplate(parse_decision({"action": "resubmit", "message": message}))
        batch = control.create_batch(members, template, self.on_shift(), canary=3)
        while batch.is_running:
            batch = progress.advance(batch)
            for pk in members.filter(outcome=Outcome.PENDING).values_list("pk", flat=True):
                yield from self.follow_decision(*failed[pk], seconds=5)
            yield 1

    def held_in_outage(self, job: Job) -> Scene:
        """Play a job that no person decides: its agent polls until the outage resubmits it."""
        escalation = yield from self.work(job, seconds=(1, 4))
        while escalation:
            self.held[job.task_id] = job, escalation.public_id
            while not Decision.objects.filter(escalation=escalation).exists():
                polling.record_poll(escalation, POLL_SECONDS)
                yield _TICK_SECONDS
            escalation = yield from self.follow_decision(job, escalation, seconds=2)
        del self.held[job.task_id]

    def outage_duty(self, duration: timedelta) -> Scene:
        until = clock.now() + duration
        while clock.now() < until:
            heal_outages()
            yield _TICK_SECONDS

    def answer(self, job: Job, escalation: Escalation) -> Scene:
        if not Escalation.objects.get(pk=escalation.pk).is_open:  # A rule has answered.
            return
        if supervisor := escalation.waiting_on:
            yield self.rng.uniform(10, 60)
            if self.rng.random() < 0.7:
                _decide(escalation, job.decisions[0], Actor.supervisor(supervisor), Via.API)
                return
            routing.pass_up(escalation, supervisor)
        if escalation.deadline_at and self.rng.random() < 0.2:
            yield (escalation.deadline_at + timedelta(seconds=1) - clock.now()).total_seconds()
            deadlines.enforce(escalation)
            return
        _simulate_paging(escalation)
        yield min(self.rng.lognormvariate(6.6, 0.9) / escalation.severity * 2, 5400)
        person = self.on_shift()
        claims.claim(escalation, person)
        yield self.rng.uniform(40, 400)
        if job.comment and self.rng.random() < 0.4:
            comments.add_comment(escalation, job.comment, person)
        _decide(escalation, self.rng.choice(job.decisions), Actor.operator(person), Via.PAGE)
        _simulate_paging(escalation)

    def follow_decision(
        self, job: Job, escalation: Escalation, seconds: float = 90
    ) -> Generator[float, None, Escalation | None]:
        yield 1
        decision = Decision.objects.select_related("escalation", "brief").get(escalation=escalation)
        polling.record_fetch(decision.escalation, self.team.agents[job.agent])
        if not job.continues_after(decision.action):
            return None
        yield self.rng.uniform(seconds / 3, seconds)
        brief = decision.brief.content if decision.brief else job.brief
        if not job.fixed_by(brief):
            return (yield from self.work(job, brief))
        self.succeed(job, brief)
        return None


def _decide(escalation: Escalation, body: Json, actor: Actor, via: str) -> None:
    deciding.decide(escalation, deciding.build_decision(escalation, parse_decision(body)), actor, via)


def _simulate_paging(escalation: Escalation) -> None:
    """Follow the demo's policy, and record each message as delivered."""
    if escalation.severity < Severity.HIGH:
        return
    paging.plan(escalation.queue_id)
    pending = Message.objects.filter(state=Message.State.PENDING)
    for message in pending.filter(purpose=Purpose.PAGE).select_related("escalation", "channel__user"):
        data = {"channel": message.channel.public_name, "person": str(message.channel.user)}
        record_event(EventType.PAGED, Actor.system(), message.escalation, **data)
    pending.update(state=Message.State.SENT, content=None, tries=1, tried_at=clock.now())
