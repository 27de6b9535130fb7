"""Four weeks of the shop's life, up to the cases that are open now."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import transaction

from escalations import clock
from escalations.demo import catalog, coding, finance
from escalations.demo.jobs import Job
from escalations.demo.live import Waiting
from escalations.demo.scenes import Cast, Stage
from escalations.demo.team import Team, set_up_team
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.models import Actor, Escalation, Severity, User
from escalations.models.oncall import Channel, Message
from escalations.oncall.actions import planning
from escalations.oncall.content import Purpose

DAYS = 28
STORM_SIZE = 300
_TIMES: dict[Callable[[int], Job], int] = {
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
    """In one transaction, since a sync to disk for each step would be most of the wait."""
    now = clock.now()
    with clock.set_to(now - timedelta(days=DAYS, hours=1)):
        cast = Cast(set_up_team())
    stage = Stage()
    _add_past(stage, cast, now)
    _add_present(stage, cast, now)
    with reachable([cast.team.visitor, *cast.team.colleagues]):
        stage.play(now)
    return cast.team, cast.waiting


def _add_past(stage: Stage, cast: Cast, now: datetime) -> None:
    def sometime() -> datetime:
        return now - timedelta(days=cast.chance.uniform(0.3, DAYS))

    starts = [(sometime(), make) for make, times in _TIMES.items() for _ in range(times)]
    for number, (at, make) in enumerate(sorted(starts, key=lambda start: start[0]), 2100):
        stage.add(at, cast.finished(make(number)))
    stage.add(now - timedelta(days=19), cast.made_into_rule(finance.locked_stock(2000)))
    outage = [catalog.expired_certificate(number) for number in range(3000, 3014)]
    stage.add(now - timedelta(days=9), cast.outage(outage, "The image server has a new certificate."))
    for number in range(1, 5):
        for step, job in enumerate(catalog.market_study(number)):
            stage.add(now - timedelta(days=DAYS + 1 - 6 * number, minutes=-3 * step), cast.finished(job))


def _add_present(stage: Stage, cast: Cast, now: datetime) -> None:
    def ago(minutes: float) -> datetime:
        return now - timedelta(minutes=minutes)

    numbers = itertools.count(2400)
    stage.add(ago(9), cast.left_open(finance.payout_timeout(next(numbers)), claimed_by=cast.team.colleagues[0]))
    for minutes, make in (
        (14, coding.rounding_loop),
        (7, finance.expired_key),
        (48, catalog.price_question),
        (65, catalog.half_translated),
        (33, finance.oversized_export),
    ):
        stage.add(ago(minutes), cast.left_open(make(next(numbers))))
    stage.add(ago(26), cast.left_open(finance.refund(next(numbers)), assigned_to=cast.team.visitor))
    stage.add(ago(190), cast.left_open(coding.own_bug(next(numbers)), snoozed_for=timedelta(hours=8)))
    for step, job in enumerate(catalog.market_study(5)):
        stage.add(ago(55 - 3 * step), cast.left_open(job) if job.tries else cast.finished(job))
    for step in range(STORM_SIZE):
        stage.add(ago(6 - 5 * step / STORM_SIZE), cast.left_open(catalog.spent_credit(5000 + step)))


@contextmanager
def reachable(people: Iterable[User]) -> Iterator[None]:
    channels = [Channel.objects.create(user=person, kind="email", name="Email").pk for person in people]
    yield
    Channel.objects.filter(pk__in=channels).update(state=Channel.State.REMOVED)


def page_about(escalation: Escalation) -> None:
    """Follows the demo's policy, and writes each message down as delivered."""
    if escalation.severity < Severity.HIGH:
        return
    planning.plan(escalation.queue_id)
    owed = Message.objects.filter(state=Message.State.PENDING)
    for message in owed.filter(purpose=Purpose.PAGE).select_related("escalation", "channel__user"):
        told = {"channel": message.channel.public_name, "person": str(message.channel.user)}
        record_event(EventType.PAGED, Actor.system(), message.escalation, **told)
    owed.update(state=Message.State.SENT, content=None, tries=1, tried_at=clock.now())
