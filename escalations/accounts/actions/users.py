"""User accounts. Password hashing is slow, so it happens outside transactions."""

from datetime import timedelta

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib import auth
from django.db import IntegrityError, transaction
from django.http import HttpRequest

from escalations.accounts.actions import members, tokens
from escalations.accounts.names import clean_user_name
from escalations.accounts.queries import active_tokens, find_user
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Queue, User


def build_user(name: str, password: str | None) -> User:
    """Return an unsaved user. With no password, they can't log in."""
    user = User(username=clean_user_name(name))
    _check_name_is_free(user)  # Before the slow hash, which a refused form could otherwise repeat without limit.
    user.set_password(password)
    return user


@transaction.atomic
def create_user(user: User, queue: Queue, role: str, actor: Actor | None = None) -> User:
    """Save a user from `build_user`, with a role. The actor defaults to that user."""
    save_new_user(user, queue, actor)
    members.set_role(queue, user, role, actor or Actor.user(user))
    return user


@transaction.atomic
def save_new_user(user: User, queue: Queue, actor: Actor | None = None) -> None:
    _save_unique(user)
    record_event(EventType.USER_CREATED, actor or Actor.user(user), queue, user=user.username, user_id=user.pk)


def lock_user(user: User) -> User:
    """Serialise changes to who can use an account, and return it afresh. Lock a user before any queue."""
    return User.objects.select_for_update(no_key=True).get(pk=user.pk)


@transaction.atomic
def deactivate(user: User, actor: Actor) -> list[Queue]:
    """End the user's sessions, password, tokens and roles, and return the queues that they left. Idempotent."""
    user = lock_user(user)
    if user.is_active:
        user.is_active = False
        user.set_unusable_password()  # Sessions are signed with it, so `activate` revives none.
        user.save(update_fields=["is_active", "password"])
        record_event(EventType.USER_DEACTIVATED, actor, user, user=user.username, user_id=user.pk)
    for token in active_tokens().filter(user=user):
        tokens.revoke_token(token, actor)
    queues = list(Queue.objects.filter(memberships__user=user).order_by("pk"))
    for queue in queues:
        members.remove_member(queue, user, actor, keep_an_admin=False)
    return queues


@transaction.atomic
def activate(user: User, actor: Actor) -> bool:
    """Let a deactivated user log in again, and return whether they were one. Nothing that they lost comes back."""
    activated = User.objects.filter(pk=user.pk, is_active=False).update(is_active=True)
    if activated:
        record_event(EventType.USER_ACTIVATED, actor, user, user=user.username, user_id=user.pk)
    return bool(activated)


@transaction.atomic
def rename_user(user: User, name: str) -> None:
    """Past decisions and events keep the old name."""
    renamed = User.objects.get(pk=user.pk)
    before = renamed.username
    renamed.username = clean_user_name(name)
    if renamed.username != before:
        _save_unique(renamed, ["username"])
        record_event(EventType.USER_RENAMED, Actor.user(renamed), renamed, **{"from": before, "to": renamed.username})


def set_password(user: User, password: str, actor: Actor) -> None:
    """Set the password, which ends the user's sessions, password links and lockouts."""
    before = user.password
    user.set_password(password)
    with transaction.atomic():
        if not User.objects.filter(pk=user.pk, password=before).update(password=user.password):
            raise Invalid.at("", "The password was changed by another request a moment ago.")
        record_event(EventType.USER_PASSWORD_CHANGED, actor, user, user=user.username, user_id=user.pk)
        unlock(user, actor)


def _save_unique(user: User, fields: list[str] | None = None) -> None:
    _check_name_is_free(user)
    try:
        user.save(update_fields=fields)
    except IntegrityError:
        raise _name_taken(user) from None


def _check_name_is_free(user: User) -> None:
    if (holder := find_user(user.username)) and holder.pk != user.pk:
        raise _name_taken(user)


def _name_taken(user: User) -> Invalid:
    return Invalid.at("/username", f"The name “{user.username}” is taken.")


@transaction.atomic
def log_in(request: HttpRequest, user: User, **details: str) -> None:
    auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
    # A fixed end. Otherwise each write to the session, as on the way to single sign-on, would prolong it.
    request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))
    record_event(EventType.USER_LOGGED_IN, Actor.user(user), user, address=request.META.get("REMOTE_ADDR"), **details)


@transaction.atomic
def log_out(request: HttpRequest, user: User) -> None:
    auth.logout(request)
    record_event(EventType.USER_LOGGED_OUT, Actor.user(user), user)


@transaction.atomic
def unlock(user: User, actor: Actor, queue: Queue | None = None) -> bool:
    """Clear the user's failed logins, and return whether there were any."""
    deleted, _ = AccessAttempt.objects.filter(username=user.username).delete()
    if deleted:
        record_event(EventType.USER_UNLOCKED, actor, queue or user, user=user.username, user_id=user.pk)
    return bool(deleted)


@transaction.atomic
def set_time_zone(user: User, time_zone: str) -> None:
    user.time_zone = time_zone
    user.save(update_fields=["time_zone"])
    record_event(EventType.USER_TIME_ZONE_SET, Actor.user(user), user, time_zone=time_zone)
