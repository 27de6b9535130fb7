import os
import sys
from io import TextIOWrapper
from typing import Any

from django.core.management import CommandParser

from escalations.audit import export
from escalations.cases.filters import FilterForm
from escalations.management.base import AgencyCommand, get_queue, progress_bar
from escalations.search.actions import index_all


class Command(AgencyCommand):
    help = "Write escalations to stdout, newest first, with their secrets masked."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--format", type=str.lower, choices=export.FORMATS, help="default: csv, or jsonl with --full"
        )
        parser.add_argument(
            "--full", action="store_true", help="Add each case's attempts and transcript, as they were when it closed."
        )
        for name, field in FilterForm.base_fields.items():
            flags = ["-q", "--q"] if name == "q" else [f"--{name.replace('_', '-')}"]
            parser.add_argument(*flags, help=field.description)

    def handle(self, *_: Any, format: str | None, full: bool, **options: Any) -> None:
        format = format or ("jsonl" if full else "csv")
        filters = FilterForm(options).parse()
        if "queue" in filters:
            get_queue(filters["queue"])
        escalations = export.start_export(None, filters, format, full=full)
        if "q" in filters:
            index_all()  # An export misses nothing, however long the backlog.
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")  # Regardless of the locale.
        show_progress = sys.stderr.isatty() and not self.stdout.isatty()
        total = escalations.count() if show_progress else None
        try:
            self.stdout.write(export.header(format), ending="")
            lines = export.full_lines(escalations) if full else ([line] for line in export.lines(escalations, format))
            for line in progress_bar(lines, "Exported", total=total, unit=" escalations", disable=not show_progress):
                for piece in line:
                    self.stdout.write(piece, ending="")
            self.stdout.flush()
        except BrokenPipeError:  # The reader, such as `head`, closed the pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
