"""Logging in and out. django-axes counts the failures."""

from axes.models import AccessAttempt
from django.contrib import auth
from django.db import transaction
from django.http import HttpRequest

from escalations.actions import events
from escalations.models import Actor, Queue, User


@transaction.atomic
def log_in(request: HttpRequest, user: User) -> None:
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    events.record("user.logged_in", Actor.user(user), user, address=request.META.get("REMOTE_ADDR"))


@transaction.atomic
def log_out(request: HttpRequest, user: User) -> None:
    auth.logout(request)
    events.record("user.logged_out", Actor.user(user), user)


@transaction.atomic
def note_failed_login(request: HttpRequest, user: User | None, *, locked_out: bool) -> None:
    """A name that is nobody's isn't kept: it is often a password in the wrong field."""
    data = {"user": user and user.username, "user_id": user and user.pk, "address": request.META.get("REMOTE_ADDR")}
    events.record("user.login_failed", Actor.system(), user, **data)
    if locked_out:
        events.record("user.locked_out", Actor.system(), user, **data)


@transaction.atomic
def unlock(user: User, actor: Actor, queue: Queue | None = None) -> bool:
    """Whether there were failed logins to forget."""
    forgotten, _ = AccessAttempt.objects.filter(username=user.username).delete()
    if forgotten:
        events.record("user.unlocked", actor, queue or user, user=user.username, user_id=user.pk)
    return bool(forgotten)
