import sys
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from escalations.management.base import AgencyCommand, get_queue
from escalations.models import Actor
from escalations.oncall.actions.channels import add_channel
from escalations.oncall.senders import SENDERS


class Command(AgencyCommand):
    help = "Add a channel to a queue. For a webhook, prints its signing secret."

    def add_arguments(self, parser: CommandParser) -> None:
        senders = {kind: sender for kind, sender in SENDERS.items() if sender.for_queues}
        targets = "; ".join(f"{kind}: {sender.target_help}" for kind, sender in senders.items())
        add = parser.add_subparsers(required=True, dest="verb").add_parser("add", help=self.help)
        add.add_argument("kind", choices=list(senders))
        add.add_argument("target", help=f"{targets}. Give - to read it from stdin.")
        add.add_argument("--queue", default="default")
        add.add_argument("--name", default="", help="what the pages call it")
        add.add_argument("--every-event", action="store_true", help="also send a webhook every event, unbundled")

    def handle(self, *_: Any, kind: str, target: str, queue: str, name: str, every_event: bool, **__: Any) -> None:
        target = sys.stdin.readline() if target == "-" else target
        channel = add_channel(get_queue(queue), kind, target, Actor.command(), name=name, every_event=every_event)
        self.stderr.write(f"Added {channel} to the queue {queue}.", style_func=str)
        if kind == "email" and not settings.EMAIL_CONFIGURED:
            self.stderr.write("It can send nothing until AGENCY_EMAIL_URL is set.")
        if channel.secret:
            self.stdout.write(channel.secret)
