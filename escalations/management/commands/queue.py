from typing import Any

from django.core.management import CommandParser

from escalations.accounts.actions.members import create_queue
from escalations.management.base import AgencyCommand
from escalations.models import Actor


class Command(AgencyCommand):
    help = "Create a queue."

    def add_arguments(self, parser: CommandParser) -> None:
        create = parser.add_subparsers(dest="verb", required=True).add_parser("create", help="create a queue")
        create.add_argument("name", metavar="NAME")

    def handle(self, *_: Any, name: str, **__: Any) -> None:
        queue = create_queue(name, Actor.command())
        self.stdout.write(f"Created the queue {queue}. Give it an admin with `agency user create`.")
