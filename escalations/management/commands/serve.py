import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connection

from escalations.accounts.actions.invitations import make_setup_link
from escalations.audit.actions import adopt_secret_key_if_first
from escalations.lib.links import absolute_url
from escalations.management import serving
from escalations.management.base import AgencyCommand


class Command(AgencyCommand):
    help = "Migrate the database, then serve the pages and the API."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument("--workers", type=int, default=1, help="processes; one is best on SQLite (default: 1)")

    def handle(self, *_: Any, host: str, port: int, workers: int, **__: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be 1 or more.")
        with serving.listen(host, port) as listener:
            address = _address(host, listener.getsockname()[1])
            if not settings.BASE_URL_IS_SET:
                settings.BASE_URL = address
                os.environ["_AGENCY_OWN_URL"] = address  # Workers reload the settings.
            adopt_secret_key_if_first()
            if settings.BROKER_WARNING:
                self.stderr.write(settings.BROKER_WARNING)
            self.stdout.write(f"Agency is at {address}, with its data in {_data_location()}")
            if link := make_setup_link():
                self.stdout.write(f"\nSet up the first admin with this one-time link:\n\n    {absolute_url(link)}\n\n")
            self.stdout.flush()
            connection.close()
            serving.raise_open_file_limit()
            _serve(listener, workers)


def _data_location() -> str:
    if connection.vendor == "sqlite":
        return str(Path(connection.settings_dict["NAME"]).parent)
    key = f" and its secret key in {settings.SECRET_KEY_FILE}" if settings.SECRET_KEY_FILE else ""
    return f"the PostgreSQL database {connection.settings_dict['NAME']}{key}"


def _address(host: str, port: int) -> str:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _serve(listener: socket.socket, workers: int) -> None:
    config = uvicorn.Config(
        "agency_site.asgi:application",
        workers=workers,
        lifespan="on",
        http="agency_site.front.protocol:LimitedProtocol",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=bool(settings.TRUSTED_PROXIES),
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
        backlog=serving.BACKLOG,
        timeout_keep_alive=int(settings.IDLE_TIMEOUT_SECONDS),
        timeout_graceful_shutdown=10,
        timeout_worker_healthcheck=30,
    )
    if workers == 1:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
        return
    if pool := getattr(connection, "pool", None):
        pool.close()  # This process only supervises the workers.
    serving.Workers(config, listener).run()
