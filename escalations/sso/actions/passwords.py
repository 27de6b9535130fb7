"""Turning password login off and on. That affects every queue, so only the command line does it."""

from django.conf import settings
from django.db import transaction

from escalations.accounts.queries import has_admin
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Role
from escalations.models.sso import PasswordsOff
from escalations.sso.queries import linked_users


@transaction.atomic
def turn_passwords_off(actor: Actor) -> None:
    """With no admin yet, the setup link leads through the provider, so nobody is locked out."""
    if has_admin() and not linked_users().filter(memberships__role=Role.ADMIN).exists():
        raise Invalid.at(
            "",
            "No admin can use single sign-on yet, so this would lock them all out. "
            "An admin must first link their account, under Profile.",
        )
    _, created = PasswordsOff.objects.get_or_create(issuer=settings.OIDC_ISSUER)
    if created:
        record_event(EventType.PASSWORD_LOGIN_DISABLED, actor, None, issuer=settings.OIDC_ISSUER)


@transaction.atomic
def turn_passwords_on(actor: Actor) -> None:
    """For every issuer, so that it works from a shell that lacks the server's settings."""
    deleted, _ = PasswordsOff.objects.all().delete()
    if deleted:
        record_event(EventType.PASSWORD_LOGIN_ENABLED, actor, None)
