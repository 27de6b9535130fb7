"""Four weeks of simulated history, ending with the escalations that are open now."""

import itertools
from collections.abc import Callable
from datetime import datetime, timedelta

from django.db import transaction

from escalations import clock
from escalations.cases.actions import polling
from escalations.demo import catalog, coding, finance, newsletter, outages, purchasing, shipping
from escalations.demo.jobs import Job
from escalations.demo.live import POLL_SECONDS, Waiting
from escalations.demo.scenes import Simulation, Timeline
from escalations.demo.team import Team, set_up_team
from escalations.models import Escalation
from escalations.models.oncall import Channel

DAYS = 28
STORM_SIZE = 300
_OUTAGE_REMAINS = timedelta(minutes=5)  # Long enough to look at, and it heals before it would page.
_JOB_COUNTS: dict[Callable[[int], Job], int] = {
    catalog.description: 25,
    catalog.rate_limited: 40,
    finance.locked_stock: 18,
    finance.refund: 14,
    finance.oversized_export: 7,
    catalog.half_translated: 6,
    catalog.price_question: 5,
    finance.expired_key: 4,
    finance.payout_timeout: 3,
    coding.own_bug: 4,
    coding.rounding_loop: 2,
}


@transaction.atomic
def write_history() -> tuple[Team, list[Waiting]]:
    """Write it in one transaction, since an fsync per step would take most of the time."""
    now = clock.now()
    with clock.set_to(now - timedelta(days=DAYS, hours=1)):
        sim = Simulation(set_up_team())
    timeline = Timeline()
    _add_past(timeline, sim, now)
    _add_present(timeline, sim, now)
    # These channels exist only so that the history has paging in it.
    for person in (sim.team.visitor, *sim.team.colleagues):
        Channel.objects.create(user=person, kind="email", name="Email")
    timeline.play(now)
    Channel.objects.update(state=Channel.State.REMOVED)
    # Writing took real time, and an outage lets go of agents that seem to have stopped polling.
    for escalation in Escalation.objects.open().filter(outage__isnull=False):
        polling.record_poll(escalation, POLL_SECONDS)
    return sim.team, [*sim.held.values(), *sim.waiting]


def _add_past(timeline: Timeline, sim: Simulation, now: datetime) -> None:
    makers = [make for make, count in _JOB_COUNTS.items() for _ in range(count)]
    starts = [(now - timedelta(days=sim.rng.uniform(0.3, DAYS)), make) for make in makers]
    for number, (at, make) in enumerate(sorted(starts, key=lambda start: start[0]), 2100):
        timeline.add(at, sim.finished(make(number)))
    timeline.add(now - timedelta(days=19), sim.made_into_rule(finance.locked_stock(2000)))
    expired = [catalog.expired_certificate(number) for number in range(3000, 3014)]
    timeline.add(now - timedelta(days=9), sim.batch(expired, "The image server has a new certificate."))
    night = (now - timedelta(days=3)).replace(hour=2, minute=10)
    recovery = night + timedelta(minutes=3)
    _add_outage(timeline, sim, night, [outages.review_summary(number, recovery) for number in range(4000, 4016)])
    for number in range(1, 5):
        for step, job in enumerate(catalog.market_study(number)):
            timeline.add(now - timedelta(days=DAYS + 1 - 6 * number, minutes=-3 * step), sim.finished(job))


def _add_present(timeline: Timeline, sim: Simulation, now: datetime) -> None:
    def ago(minutes: float) -> datetime:
        return now - timedelta(minutes=minutes)

    numbers = itertools.count(2400)
    timeline.add(ago(9), sim.left_open(finance.payout_timeout(next(numbers)), claimed_by=sim.team.colleagues[0]))
    for minutes, make in (
        (14, coding.rounding_loop),
        (7, finance.expired_key),
        (48, catalog.price_question),
        (65, catalog.half_translated),
        (33, finance.oversized_export),
    ):
        timeline.add(ago(minutes), sim.left_open(make(next(numbers))))
    timeline.add(ago(26), sim.left_open(finance.refund(next(numbers)), assigned_to=sim.team.visitor))
    timeline.add(ago(190), sim.left_open(coding.own_bug(next(numbers)), snoozed_for=timedelta(hours=8)))
    for step, job in enumerate(catalog.market_study(5)):
        timeline.add(ago(55 - 3 * step), sim.left_open(job) if job.failures else sim.finished(job))
    timeline.add(ago(310), sim.left_open(finance.parked_invoices(next(numbers))))
    timeline.add(ago(41), sim.team_left_open(newsletter.newsletter(next(numbers))))
    timeline.add(ago(8), sim.left_open(shipping.skipped_test(next(numbers))))
    timeline.add(ago(7), sim.left_open(purchasing.changed_checkout(next(numbers))))
    timeline.add(ago(18), sim.left_open(finance.large_transfer(next(numbers)), approved_by=sim.team.colleagues[-1]))
    for step in range(STORM_SIZE):
        timeline.add(ago(6 - 5 * step / STORM_SIZE), sim.left_open(catalog.spent_credit(5000 + step)))
    estimates = [outages.delivery_estimate(number, now + _OUTAGE_REMAINS) for number in range(6000, 6012)]
    _add_outage(timeline, sim, ago(1.5), estimates)


def _add_outage(timeline: Timeline, sim: Simulation, start: datetime, jobs: list[Job]) -> None:
    for step, job in enumerate(jobs):
        timeline.add(start + timedelta(seconds=3 * step), sim.held_in_outage(job))
    timeline.add(start, sim.outage_duty(timedelta(minutes=5)))
