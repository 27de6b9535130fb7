import threading
from typing import Any

from celery import Celery
from celery.beat import Service
from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.utils.module_loading import import_string

from escalations.duties import DUTIES
from escalations.management.base import AgencyCommand


class Command(AgencyCommand):
    help = "Run the background duties through Celery: a worker and beat. Run as many as you like."

    def handle(self, *_: Any, **__: Any) -> None:
        if not settings.BROKER_URL:
            raise CommandError(
                "Set AGENCY_BROKER_URL, such as redis://localhost. Without it `agency serve` needs no worker."
            )
        if not settings.BASE_URL_IS_SET:
            self.stderr.write(f"AGENCY_BASE_URL isn't set, so the links in messages will lead to {settings.BASE_URL}.")
        connection.close()
        app: Celery = import_string("agency_site.celery.app")
        worker = app.Worker(concurrency=len(DUTIES) + 2, quiet=True, without_mingle=True, without_gossip=True)
        # A thread, not `--beat`'s child process, which would outlive a killed worker.
        beat = Service(app, scheduler_cls=app.conf.beat_scheduler)  # It doesn't read that setting by itself.
        threading.Thread(target=beat.start, name="beat", daemon=True).start()
        self.stdout.write(f"The worker runs these duties: {', '.join(DUTIES)}.")
        self.stdout.flush()
        worker.start()
        raise SystemExit(worker.exitcode)
