"""Record failed logins, and lock out an address that has too many. django-axes locks out single names."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from escalations import clock
from escalations.accounts.addresses import client_address_key
from escalations.accounts.queries import locked_out_addresses
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.models import Actor, User
from escalations.models.logins import LoginAddress

# Events are permanent, so only this many of an address's failures in a day get one each.
MAX_DAILY_FAILURE_EVENTS = 100


@transaction.atomic
def record_failed_login(request: HttpRequest, user: User | None, *, name_locked_out: bool) -> None:
    """An unknown username isn't stored: it is often a password in the wrong field."""
    source = _count_failure(client_address_key(request))
    system = Actor.system()
    data = {"user": user and user.username, "user_id": user and user.pk, "address": request.META.get("REMOTE_ADDR")}
    is_recorded = source.daily_failures <= MAX_DAILY_FAILURE_EVENTS
    if is_recorded:
        record_event(EventType.USER_LOGIN_FAILED, system, user, **data)
    elif source.daily_failures == MAX_DAILY_FAILURE_EVENTS + 1:
        record_event(
            EventType.ADDRESS_MUTED, system, None, address=source.address, until=source.day_ends_at.isoformat()
        )
    if name_locked_out and (is_recorded or user):
        record_event(EventType.USER_LOCKED_OUT, system, user, **data)
    if source.failures == settings.LOGIN_ADDRESS_FAILURE_LIMIT:
        record_event(EventType.ADDRESS_LOCKED_OUT, system, None, address=source.address, failures=source.failures)


@transaction.atomic
def unlock_address(address: str, actor: Actor) -> bool:
    """End the address's lockout, and return whether it had one."""
    unlocked = locked_out_addresses().filter(address=address).update(failures_expire_at=clock.now())
    if unlocked:
        record_event(EventType.ADDRESS_UNLOCKED, actor, None, address=address)
    return bool(unlocked)


def _count_failure(address: str) -> LoginAddress:
    source, _ = LoginAddress.objects.select_for_update().get_or_create(address=address)
    now = clock.now()
    if source.failures_expire_at <= now:
        source.failures = 0
    if source.day_ends_at <= now:
        source.daily_failures = 0
        source.day_ends_at = now + timedelta(days=1)
    source.failures += 1
    source.daily_failures += 1
    # The first failure starts the period that is counted, and the last one starts the lockout.
    if source.failures in (1, settings.LOGIN_ADDRESS_FAILURE_LIMIT):
        source.failures_expire_at = now + settings.AXES_COOLOFF_TIME
    source.save()
    return source
