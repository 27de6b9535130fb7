import logging
from threading import Thread

from django.db import connection

from escalations.oncall.actions import delivery, notifications, planning
from escalations.oncall.queries.messages import channels_with_work

logger = logging.getLogger("escalations.duties.oncall")  # Released name: log filters may match it.

_TURNS_PER_RUN = 5


def run_paging() -> None:
    """Plans before it sends, so that a message that is no longer needed is dropped first."""
    faults: dict[int, Exception] = {}
    try:
        for _ in range(_TURNS_PER_RUN):
            if not (queue_ids := planning.queues_to_plan() - faults.keys()):
                break
            for queue_id in sorted(queue_ids):
                try:
                    planning.plan(queue_id)
                except Exception as fault:  # One queue's must not silence the others.
                    faults[queue_id] = fault
            _start_senders()
        notifications.send_due_digests()
    finally:
        _start_senders()
    if faults:
        raise next(iter(faults.values()))  # The duty then has no heartbeat, so admins see a banner.


def _start_senders() -> None:
    """A thread for each channel that has work, so that a dead one delays no other."""
    for channel_id in channels_with_work():
        if lease := delivery.Lease.take(channel_id):
            Thread(target=_deliver, args=(lease,), name=f"channel-{channel_id}", daemon=False).start()


def _deliver(lease: delivery.Lease) -> None:
    try:
        delivery.deliver(lease)
    except Exception:
        logger.exception("Delivery to channel %s stopped. It goes on when its lease lapses.", lease.channel_id)
    finally:
        connection.close()
