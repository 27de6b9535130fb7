from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from escalations.accounts.queries import find_user, passwords_are_on
from escalations.lib.text import clip
from escalations.management.base import AgencyCommand
from escalations.models import Actor, User
from escalations.sso import queries
from escalations.sso.actions import identities, passwords
from escalations.sso.exceptions import SignOnFailed


class Command(AgencyCommand):
    help = "Check single sign-on, turn password login off or on, or link an account."

    def add_arguments(self, parser: CommandParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        verbs.add_parser("check", help="show the settings, and check that the provider answers")
        switch = verbs.add_parser("passwords", help="turn password login off or on, without a restart")
        switch.add_argument("state", type=str.lower, choices=("off", "on"))
        link = verbs.add_parser("link", help="link an account to someone at the provider")
        link.add_argument("name", metavar="NAME")
        link.add_argument("subject", metavar="SUBJECT", help="their `sub` claim")
        unlink = verbs.add_parser("unlink", help="unlink an account, which loses the roles that its groups gave")
        unlink.add_argument("name", metavar="NAME")

    def handle(self, *_: Any, verb: str, **options: Any) -> str:
        if verb == "passwords" and options["state"] == "on":
            passwords.turn_passwords_on(Actor.command())
            return "Password login is on. For an account that has no password, run `agency user password NAME`."
        if verb == "unlink":
            user = _get_user(options["name"])
            identities.unlink(user, Actor.command())
            return f"Unlinked {user}."
        if not settings.OIDC_ISSUER:
            raise CommandError(
                "Single sign-on isn't set up. Set AGENCY_OIDC_ISSUER, AGENCY_OIDC_CLIENT_ID and "
                "AGENCY_OIDC_CLIENT_SECRET, as for the server."
            )
        if verb == "link":
            return _link(_get_user(options["name"]), options["subject"].strip())
        return self._check() if verb == "check" else self._turn_passwords_off()

    def _check(self) -> str:
        from escalations.sso import provider

        self.stdout.write(f"Issuer: {settings.OIDC_ISSUER}")
        self.stdout.write(f"Redirect URI: {queries.redirect_uri()}")
        self.stdout.write(f"Password login: {'on' if passwords_are_on() else 'off'}")
        self.stdout.write(f"Members who aren't linked: {_unlinked_names() or 'none'}")
        try:
            scopes = provider.choose_scopes(provider.discover())
        except SignOnFailed as error:
            raise CommandError(str(error)) from None
        return f"Scopes: {' '.join(scopes)}\nThe provider answers. Only a login tests the client id and secret."

    def _turn_passwords_off(self) -> str:
        passwords.turn_passwords_off(Actor.command())
        if names := _unlinked_names():
            self.stderr.write(f"Warning: these members aren't linked, so they can't log in to their accounts: {names}.")
        return "Password login is off. `agency sso passwords on` turns it back on."


def _get_user(name: str) -> User:
    if user := find_user(name):
        return user
    raise CommandError(f"There is no user named {name!r}.")


def _link(user: User, subject: str) -> str:
    if not (0 < len(subject) <= 255 and subject.isprintable()):
        raise CommandError("SUBJECT must be the person's `sub` claim, of up to 255 characters.")
    identities.link(user, subject, subject, Actor.command())
    return f"Linked {user}."


def _unlinked_names() -> str:
    members = User.objects.filter(is_active=True, memberships__isnull=False).exclude(pk__in=queries.linked_users())
    return clip(", ".join(members.distinct().order_by("username").values_list("username", flat=True)), 2000)
