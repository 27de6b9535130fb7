import logging
from threading import Thread

from django.db import connection

from escalations import clock
from escalations.models import prepared_sql
from escalations.oncall.actions import clock_changes, delivery, digests, paging
from escalations.oncall.queries.messages import ready_channel_ids

logger = logging.getLogger("escalations.duties.oncall")  # Released name: log filters may match it.

PASSES_PER_RUN = 5


def run_paging() -> None:
    """Plan, then send, so that obsolete messages are cancelled first."""
    errors: dict[int, Exception] = {}
    clock_changes.recover()
    if not prepared_sql.has_due_paging_work(clock.now()):
        return
    try:
        for _ in range(PASSES_PER_RUN):
            if not (queue_ids := paging.queues_to_plan() - errors.keys()):
                break
            for queue_id in sorted(queue_ids):
                try:
                    paging.plan(queue_id)
                except Exception as error:  # One queue's error must not stop the others.
                    errors[queue_id] = error
            _start_senders()
        digests.create_due_digests()
    finally:
        _start_senders()
    if errors:
        raise next(iter(errors.values()))  # The duty then has no heartbeat, so admins see a banner.


def _start_senders() -> None:
    """Start a thread per channel, so that an unresponsive channel delays no other."""
    for channel_id in ready_channel_ids():
        if lease := delivery.Lease.take(channel_id):
            Thread(target=_deliver, args=(lease,), name=f"channel-{channel_id}", daemon=False).start()


def _deliver(lease: delivery.Lease) -> None:
    try:
        delivery.deliver(lease)
    except Exception:
        logger.exception("Delivery to channel %s stopped. It goes on when its lease lapses.", lease.channel_id)
    finally:
        connection.close()
