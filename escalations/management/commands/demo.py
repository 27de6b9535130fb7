import asyncio
import logging
import os
import socket
import threading
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser, call_command

from escalations.demo.history import write_history
from escalations.demo.live import Fleet
from escalations.management.base import migrate
from escalations.management.databases import check_database


class Command(BaseCommand):
    """Not an AgencyCommand, which would migrate before checking that the database is the demo's."""

    help = "Try Agency on throwaway data, with weeks of history and live simulated agents."
    requires_system_checks: Any = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")

    def handle(self, *_: Any, port: int, **__: Any) -> None:
        if "_AGENCY_DEMO" not in os.environ:
            raise CommandError("Start the demo with `agency demo`, which keeps it away from your own data.")
        check_database()
        port = _check_port(port)
        self._print("Writing four weeks of history…")
        migrate()
        team, waiting = write_history()
        fleet = Fleet(f"http://127.0.0.1:{port}", team.tokens)
        threading.Thread(target=lambda: asyncio.run(fleet.run(waiting)), name="demo-agents", daemon=True).start()
        self._print(f"\n    Open      {fleet.url}/\n    Username  {team.visitor}\n    Password  {team.password}\n\n")
        self._print("The agents are live, and act on what you decide. Ctrl+C ends the demo and deletes its data.")
        logging.disable(logging.INFO)  # A line for each agent's poll would scroll the login away.
        call_command("serve", port=port)

    def _print(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def _check_port(port: int) -> int:
    """Check the port now, rather than after the slow history is written."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise CommandError(f"Can't listen on port {port}: {error}. Choose another with --port.") from None
