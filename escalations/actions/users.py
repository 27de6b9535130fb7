"""People's accounts. Hashing a password is slow on purpose, so it happens before the transaction."""

from django.db import IntegrityError, transaction

from escalations.actions import events, logins, members
from escalations.actions.names import clean_user_name
from escalations.models import Actor, Queue, User
from escalations.queries.accounts import user_named
from escalations.refusals import Invalid


def draft_user(name: str, password: str | None) -> User:
    """Not yet saved. Without a password nobody can log in as them."""
    user = User(username=clean_user_name(name))
    user.set_password(password)
    return user


@transaction.atomic
def create_user(draft: User, queue: Queue, role: str, actor: Actor | None = None) -> User:
    """Without an actor, the person acts for themselves."""
    _save_under_free_name(draft)
    actor = actor or Actor.user(draft)
    events.record("user.created", actor, queue, user=draft.username, user_id=draft.pk)
    members.set_role(queue, draft, role, actor)
    return draft


@transaction.atomic
def rename_user(user: User, name: str) -> None:
    """Past decisions and events keep the name that they were made under."""
    renamed = User.objects.get(pk=user.pk)
    before, renamed.username = renamed.username, clean_user_name(name)
    if renamed.username != before:
        _save_under_free_name(renamed, ["username"])
        events.record("user.renamed", Actor.user(renamed), renamed, **{"from": before, "to": renamed.username})


def set_password(user: User, password: str, actor: Actor) -> None:
    """It ends their sessions, their password links and any lockout."""
    before = user.password
    user.set_password(password)
    with transaction.atomic():
        if not User.objects.filter(pk=user.pk, password=before).update(password=user.password):
            raise Invalid.at("", "The password was changed by another request a moment ago.")
        events.record("user.password_changed", actor, user, user=user.username, user_id=user.pk)
        logins.unlock(user, actor)


def _save_under_free_name(user: User, fields: list[str] | None = None) -> None:
    taken = Invalid.at("/username", f"The name “{user.username}” is taken.")
    if (holder := user_named(user.username)) and holder.pk != user.pk:
        raise taken
    try:
        user.save(update_fields=fields)
    except IntegrityError:
        raise taken from None
