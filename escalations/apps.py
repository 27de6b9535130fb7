from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class EscalationsConfig(AppConfig):
    name = "escalations"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        post_migrate.connect(_create_first_queue, sender=self)


def _create_first_queue(sender: AppConfig, using: str, **_: Any) -> None:
    queues = sender.get_model("Queue")._default_manager.using(using)
    if not queues.exists():
        queues.create(name="default")
