"""Keeps the delivery log from growing for ever. The audit log still says who was paged."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q

from escalations import clock
from escalations.models.oncall import Message, Notice, Paging

KEPT_FOR = timedelta(days=30)
_AT_A_TIME = 500


def prune() -> None:
    cutoff = clock.now() - KEPT_FOR
    # An alert that is still open needs its thread, to be resolved.
    live = Notice.objects.filter(message__thread=OuterRef("thread"), paging__ended_at=None)
    messages = Message.objects.filter(Q(thread="") | ~Exists(live), created_at__lt=cutoff)
    for old in (messages.exclude(state=Message.State.PENDING), Paging.objects.filter(ended_at__lt=cutoff)):
        while ids := list(old.order_by("pk").values_list("pk", flat=True)[:_AT_A_TIME]):
            old.model.objects.filter(pk__in=ids).delete()
