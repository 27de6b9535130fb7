from typing import Any

from django.core.management import CommandParser

from escalations.audit.actions import adopt_secret_key, secret_key_matches
from escalations.management.base import AgencyCommand

_CONSEQUENCES = (
    "Channels, Slack apps and advisors must be set up again, everyone must log in again, and `agency audit verify` "
    "can no longer verify the log. Stored callback URLs are lost, and each agent has a new callback secret. "
    "Escalations, decisions, passwords and tokens are unharmed."
)


class Command(AgencyCommand):
    help = "Go on with a new secret key, when the database's own is lost."
    checks_secret_key = False

    def add_arguments(self, parser: CommandParser) -> None:
        adopt = f"Use this database with the present key from now on. {_CONSEQUENCES}"
        parser.add_subparsers(dest="verb", required=True).add_parser("adopt", help=adopt, description=adopt)

    def handle(self, *_: Any, **__: Any) -> str:
        if secret_key_matches():
            return "This is the database's own key already. Nothing has changed."
        adopt_secret_key()
        return f"This database is now used with the present key. {_CONSEQUENCES}"
