import os
import sys
from dataclasses import fields
from io import TextIOWrapper
from typing import Any

from django.core.management import CommandParser

from escalations.audit import export
from escalations.audit.export import start_export
from escalations.cases.filters import Filters
from escalations.management.base import AgencyCommand, progress_bar, queue_named

_HELP = {
    "q": 'words or "a phrase" to search for',
    "state": "open, decided or withdrawn",
    "kind": "failure, question or approval",
    "action": "resolve, resubmit or abort",
    "decided_by": "a name",
    "decided_by_type": "operator, supervisor, rule or deadline",
    "via": "page, api, batch, rule or deadline",
    "outcome": "pending, worked or failed",
    "claimed": "true or false: whether anyone ever claimed it",
    "without_person": "true or false: whether it closed without a person's decision",
    "since": "a time, or a date in UTC",
    "until": "a time, or a date in UTC, which is included",
}


class Command(AgencyCommand):
    help = "Write escalations to stdout, newest first, with their secrets masked."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--format", type=str.lower, choices=export.FORMATS, default="csv", help="default: csv")
        for name in (field.name for field in fields(Filters)):
            flags = ["-q", "--q"] if name == "q" else [f"--{name.replace('_', '-')}"]
            parser.add_argument(*flags, help=_HELP.get(name))

    def handle(self, *_: Any, format: str, **options: Any) -> None:
        filters = Filters.read({field.name: options[field.name] for field in fields(Filters)})
        if filters.queue:
            queue_named(filters.queue)
        escalations = start_export(None, filters, format)
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")  # Whatever the locale says.
        show_progress = sys.stderr.isatty() and not self.stdout.isatty()
        total = escalations.count() if show_progress else None
        try:
            self.stdout.write(export.header(format), ending="")
            lines = export.lines(escalations, format)
            for line in progress_bar(lines, "Exported", total=total, unit=" escalations", disable=not show_progress):
                self.stdout.write(line, ending="")
            self.stdout.flush()
        except BrokenPipeError:  # The reader, such as `head`, has had enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
