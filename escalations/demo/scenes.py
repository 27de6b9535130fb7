"""Plays scenes side by side on a clock of its own, so that the audit log comes out in the order of time."""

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
from escalations.demo import history
from escalations.demo.jobs import Job, Json
from escalations.demo.live import Waiting
from escalations.demo.team import Team
from escalations.intake.actions import reports, routing
from escalations.intake.parsing.reports import parse_attempt_report, parse_escalation_report
from escalations.models import Actor, Decision, Escalation, Outcome, User, Via
from escalations.models.advisor import Suggestion
from escalations.rules.actions import RuleOptions, create_rule

# A scene acts, and yields the seconds until it acts again.
Scene = Iterator[float]


class Stage:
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


class Cast:
    def __init__(self, team: Team) -> None:
        self.team = team
        self.chance = random.Random(7)
        self.waiting: list[Waiting] = []

    def on_shift(self) -> User:
        day, night, lead = self.team.colleagues
        if self.chance.random() < 0.2:
            return lead
        return day if 7 <= clock.now().hour < 19 else night

    def work(self, job: Job, brief: Json | None = None) -> Generator[float, None, Escalation | None]:
        """Ends in an escalation, or else in success."""
        agent, brief = self.team.agents[job.agent], brief or job.brief
        if job.ask:
            return reports.file_escalation(agent, parse_escalation_report(job.report(brief, job.ask))).escalation
        for failure in job.tries:
            triaged = reports.report_attempt(agent, parse_attempt_report(job.report(brief, failure)))
            if triaged.escalation:
                return triaged.escalation
            brief = dict(triaged.verdict.amended_brief or brief)
            yield triaged.verdict.retry_delay_seconds + self.chance.uniform(15, 70)
        self.succeed(job, brief)
        return None

    def succeed(self, job: Job, brief: Json) -> None:
        reports.report_attempt(self.team.agents[job.agent], parse_attempt_report(job.success(brief)))

    def finished(self, job: Job) -> Scene:
        """From the first try to the end, however many decisions that takes."""
        escalation = yield from self.work(job)
        while escalation:
            yield from self.answer(job, escalation)
            escalation = yield from self.obey(job, escalation)

    def left_open(
        self,
        job: Job,
        claimed_by: User | None = None,
        assigned_to: User | None = None,
        snoozed_for: timedelta | None = None,
    ) -> Scene:
        """The live agents take over from here."""
        escalation = yield from self.work(job)
        assert escalation, f"{job.task_id} was meant to escalate."
        self.waiting.append(Waiting(job, escalation.public_id))
        if escalation.waiting_on:
            yield 40
            routing.pass_up(escalation, escalation.waiting_on)
        history.page_about(escalation)
        if job.advice:
            Suggestion.objects.create(escalation=escalation, model="the demo’s script", final=True, **job.advice)
        if snoozed_for:
            yield 600
            claims.snooze(escalation, clock.now() + snoozed_for, self.on_shift())
        if assigned_to:
            yield 300
            claims.assign(escalation, assigned_to, self.on_shift())
        if claimed_by:
            yield 120
            claims.claim(escalation, claimed_by)
            yield 45
            comments.add_comment(escalation, job.comment, claimed_by)

    def made_into_rule(self, job: Job) -> Scene:
        yield from self.finished(job)
        escalation = Escalation.objects.get(task__name=job.task_id)
        create_rule(escalation, self.team.colleagues[-1], RuleOptions(days=30))

    def outage(self, jobs: list[Job], message: str) -> Scene:
        """Many fail from one cause, and get one decision, tried on canaries first."""
        failed: dict[int, tuple[Job, Escalation]] = {}
        for job in jobs:
            escalation = yield from self.work(job)
            assert escalation, f"{job.task_id} was meant to escalate."
            failed[escalation.pk] = job, escalation
            yield 20
        yield 900
        members = Escalation.objects.filter(pk__in=list(failed))
        template = DecisionTemplate(parse_decision({"action": "resubmit", "message": message}))
        batch = control.create_batch(members, template, self.on_shift(), canary=3)
        while batch.is_running:
            batch = progress.advance(batch)
            for pk in members.filter(outcome=Outcome.PENDING).values_list("pk", flat=True):
                yield from self.obey(*failed[pk], seconds=5)
            yield 1

    def answer(self, job: Job, escalation: Escalation) -> Scene:
        if not Escalation.objects.get(pk=escalation.pk).is_open:  # A rule has answered.
            return
        if supervisor := escalation.waiting_on:
            yield self.chance.uniform(10, 60)
            if self.chance.random() < 0.7:
                self.decide(escalation, job.decisions[0], Actor.supervisor(supervisor), Via.API)
                return
            routing.pass_up(escalation, supervisor)
        if escalation.deadline_at and self.chance.random() < 0.2:
            yield (escalation.deadline_at + timedelta(seconds=1) - clock.now()).total_seconds()
            deadlines.enforce(escalation)
            return
        history.page_about(escalation)
        yield min(self.chance.lognormvariate(6.6, 0.9) / escalation.severity * 2, 5400)
        person = self.on_shift()
        claims.claim(escalation, person)
        yield self.chance.uniform(40, 400)
        if job.comment and self.chance.random() < 0.4:
            comments.add_comment(escalation, job.comment, person)
        self.decide(escalation, self.chance.choice(job.decisions), Actor.operator(person), Via.PAGE)
        history.page_about(escalation)

    def decide(self, escalation: Escalation, decision: Json, actor: Actor, via: str) -> Decision:
        return deciding.decide(
            escalation, deciding.build_decision(escalation, parse_decision(decision)), actor, via
        ).decision

    def obey(self, job: Job, escalation: Escalation, seconds: float = 90) -> Generator[float, None, Escalation | None]:
        yield 1
        decision = Decision.objects.select_related("escalation", "brief").get(escalation=escalation)
        polling.record_fetch(decision.escalation, self.team.agents[job.agent])
        if not job.goes_on_after(decision.action):
            return None
        yield self.chance.uniform(seconds / 3, seconds)
        brief = decision.brief.content if decision.brief else job.brief
        if not job.fixed_by(brief):
            return (yield from self.work(job, brief))
        self.succeed(job, brief)
        return None
