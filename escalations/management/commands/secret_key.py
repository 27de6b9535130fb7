from typing import Any

from django.core.management import CommandParser

from escalations.audit import actions as audit_actions
from escalations.management.base import AgencyCommand

_COST = (
    "Channels and advisors must be set up again, everyone must log in again, and `agency audit verify` can no longer "
    "vouch for the log. Escalations, decisions, passwords and tokens are unharmed."
)


class Command(AgencyCommand):
    help = "Go on with a new secret key, when the database's own is lost."
    needs_own_key = False

    def add_arguments(self, parser: CommandParser) -> None:
        adopt = f"Use this database with the present key from now on. {_COST}"
        parser.add_subparsers(dest="verb", required=True).add_parser("adopt", help=adopt, description=adopt)

    def handle(self, *_: Any, **__: Any) -> str:
        if audit_actions.is_the_databases_own():
            return "This is the database's own key already. Nothing has changed."
        audit_actions.adopt()
        return f"This database is now used with the present key. {_COST}"
