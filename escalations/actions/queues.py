"""Making queues."""

from django.db import IntegrityError, transaction

from escalations.actions import events, members
from escalations.actions.names import clean_queue_name
from escalations.models import Actor, Queue, Role, User
from escalations.refusals import Invalid


@transaction.atomic
def create_queue(name: str, actor: Actor, admin: User | None = None) -> Queue:
    name = clean_queue_name(name)
    taken = Invalid.at("/name", f"There is already a queue named “{name}”.")
    if Queue.objects.filter(name__iexact=name).exists():
        raise taken
    try:
        queue = Queue.objects.create(name=name)
    except IntegrityError:
        raise taken from None
    events.record("queue.created", actor, queue, name=name)
    if admin:
        members.set_role(queue, admin, Role.ADMIN, actor)
    return queue
