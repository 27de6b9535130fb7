"""Prometheus metrics. Each is read from the database, so every process of every server gives the same answer."""

from collections.abc import Iterator
from datetime import datetime

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Count, Max, Min, Q
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from escalations import clock
from escalations.duties import DUTIES
from escalations.lib.api import problem_response
from escalations.models import Escalation, Heartbeat, Queue, Severity, State
from escalations.models.escalations import WAITING_GRACE
from escalations.models.oncall import Message


@require_safe
def show(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return problem_response(404, "Metrics are off. Set AGENCY_METRICS_TOKEN to turn them on.")
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token.strip(), settings.METRICS_TOKEN):
        response = problem_response(401, "Send the value of AGENCY_METRICS_TOKEN, as `Authorization: Bearer TOKEN`.")
        response["WWW-Authenticate"] = "Bearer"
        return response
    return HttpResponse(generate_latest(_Metrics()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Metrics(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = clock.now()
        yield from _queues(now)
        yield from _deliveries(now)
        yield _duties(now)


def _queues(now: datetime) -> tuple[GaugeMetricFamily, ...]:
    opened = _gauge("open_escalations", "Escalations that are open.", "queue", "severity")
    oldest = _gauge("oldest_open_escalation_seconds", "The age of the oldest open escalation, or 0.", "queue")
    waiting = _gauge("waiting_agents", "Open escalations whose agent is polling for the decision.", "queue")
    is_waiting = Q(waiting_until__gt=now - WAITING_GRACE)
    groups = Escalation.objects.filter(state=State.OPEN).values("queue", "severity")
    rows = groups.annotate(count=Count("pk"), oldest=Min("created_at"), waiting=Count("pk", filter=is_waiting))
    found = {(row["queue"], row["severity"]): row for row in rows}
    for pk, name in Queue.objects.order_by("name").values_list("pk", "name"):
        own = {severity: found[pk, severity] for severity in Severity if (pk, severity) in found}
        for severity in Severity:
            opened.add_metric([name, severity.label], own[severity]["count"] if severity in own else 0)
        oldest.add_metric([name], _age(now, min((row["oldest"] for row in own.values()), default=None)))
        waiting.add_metric([name], sum(row["waiting"] for row in own.values()))
    return opened, oldest, waiting


def _deliveries(now: datetime) -> Iterator[GaugeMetricFamily]:
    pending = Message.objects.filter(state=Message.State.PENDING).aggregate(count=Count("pk"), oldest=Min("created_at"))
    failing = Message.objects.filter(is_failing=True).values("channel").distinct().count()
    for name, meaning, value in (
        ("pending_messages", "Messages that are owed to channels.", pending["count"]),
        ("oldest_pending_message_seconds", "The age of the oldest of them, or 0.", _age(now, pending["oldest"])),
        ("failing_channels", "Channels that messages don't reach.", failing),
    ):
        yield GaugeMetricFamily(f"agency_{name}", meaning, value)


def _duties(now: datetime) -> GaugeMetricFamily:
    lag = _gauge("duty_lag_seconds", "How overdue a duty is, to within 10 s.", "duty")
    beats = dict(Heartbeat.objects.values_list("duty", "at"))
    # For a duty that has never run.
    installed = MigrationRecorder(connection).migration_qs.aggregate(at=Max("applied"))["at"]
    for name, duty in DUTIES.items():
        lag.add_metric([name], max(0, _age(now, beats.get(name, installed)) - duty.every_seconds))
    return lag


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"agency_{name}", meaning, labels=labels)


def _age(now: datetime, then: datetime | None) -> float:
    return max(0, (now - then).total_seconds()) if then else 0
