"""Slack allows an app ten connections, so one process holds a lease on each app and connects for all its queues."""

from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet

from escalations import clock
from escalations.models.slack import SlackApp

DURATION = timedelta(seconds=15)
_RENEW_AFTER = timedelta(seconds=5)


def socket_apps() -> QuerySet[SlackApp]:
    return SlackApp.objects.filter(socket_mode=True)


def leased_app(app_id: str) -> SlackApp | None:
    """Of the queues' rows for one app, the one that has the lease and supplies the token: the last to be saved."""
    return socket_apps().filter(app_id=app_id).order_by("saved_at", "pk").last()


def is_held(app: SlackApp) -> bool:
    """A lease that ends too far ahead doesn't count, as the clock was set back."""
    return app.leased_until is not None and timedelta(0) < app.leased_until - clock.now() <= 2 * DURATION


def hold(app: SlackApp, lease: UUID, *, connected: bool, problem: str) -> bool:
    """Take or renew the lease, and publish the connection's state. Return False if another process has it."""
    until = clock.now() + DURATION
    if app.leased_until and is_held(app):
        if app.lease != lease:
            return False
        if until - app.leased_until < _RENEW_AFTER and (app.connected, app.problem) == (connected, problem):
            return True
    unchanged = socket_apps().filter(pk=app.pk, saved_at=app.saved_at, lease=app.lease, leased_until=app.leased_until)
    return bool(unchanged.update(lease=lease, leased_until=until, connected=connected, problem=problem))


def release(lease: UUID) -> None:
    SlackApp.objects.filter(lease=lease).update(lease=None, leased_until=None, connected=False, problem="")
