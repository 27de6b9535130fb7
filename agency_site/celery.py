"""The Celery app, run by `agency worker` or, for Celery's own options, by `celery -A agency_site.celery`."""

import logging
import os
from typing import Any

import django
from celery import Celery
from celery.signals import worker_init
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "agency_site.settings")

app = Celery("agency", include=["escalations.tasks"])
app.conf.update(
    broker_url=settings.BROKER_URL,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    # Without these, a dropped connection would hang forever.
    broker_transport_options={"socket_timeout": 15, "socket_connect_timeout": 5, "socket_keepalive": True},
    task_default_queue="agency",
    task_ignore_result=True,
    task_publish_retry=False,  # The next tick is the retry.
    beat_scheduler="agency_site.beat:Scheduler",
    worker_pool="threads",
    worker_prefetch_multiplier=0,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)


@app.on_after_finalize.connect
def schedule_duties(sender: Celery, **_: Any) -> None:
    django.setup()
    from escalations.duties import DUTIES

    sender.conf.beat_schedule = {
        name: {"task": "agency.run_duty", "args": [name], "schedule": duty.every_seconds, "options": {"expires": 300}}
        for name, duty in DUTIES.items()
    }


@worker_init.connect
def warn_of_unverified_broker(**_: Any) -> None:
    if settings.BROKER_WARNING:
        logging.getLogger(__name__).warning(settings.BROKER_WARNING)
