from django.db import transaction

from escalations.accounts.actions import tokens
from escalations.accounts.names import clean_name
from escalations.accounts.queries import agents_confusable_with
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Agent, Queue


@transaction.atomic
def create_agent_token(queue: Queue, name: str, actor: Actor, supervisor: str | None = None) -> tuple[Agent, str]:
    """Create a token, registering the agent if it is new. With no `supervisor`, it keeps its current one."""
    agent, created = Agent.objects.get_or_create(queue=queue, name=clean_name(name))
    if created:
        record_event(EventType.AGENT_REGISTERED, actor, queue, agent=agent.name)
    if supervisor is not None:
        set_supervisor(agent, _get_supervisor(queue, supervisor.strip()), actor)
    return agent, tokens.create_token(agent, actor)


@transaction.atomic
def set_supervisor(agent: Agent, supervisor: Agent | None, actor: Actor) -> None:
    """Escalations in the former supervisor's inbox stay there until passed up or timed out."""
    Queue.objects.lock(agent.queue_id)
    if supervisor:
        _check_chain(agent, supervisor)
    former = Agent.objects.get(pk=agent.pk).supervisor
    if former != supervisor:
        agent.supervisor = supervisor
        agent.save(update_fields=["supervisor"])
        change = {"from": former and former.name, "to": supervisor and supervisor.name}
        record_event(EventType.AGENT_SUPERVISOR_CHANGED, actor, agent.queue, agent=agent.name, **change)


def _check_chain(agent: Agent, supervisor: Agent) -> None:
    if supervisor.queue_id != agent.queue_id:
        raise Invalid.at("/supervisor", "A supervisor must be an agent of the same queue.")
    chain = [agent.name]
    above: Agent | None = Agent.objects.get(pk=supervisor.pk)  # Read again, under the lock.
    while above:
        chain.append(above.name)
        if above == agent:
            raise Invalid.at("/supervisor", f"That would make a cycle of supervisors: {' → '.join(chain)}.")
        above = above.supervisor


def _get_supervisor(queue: Queue, name: str) -> Agent:
    if agent := queue.agents.filter(name=name).first():
        return agent
    if similar := agents_confusable_with(queue, name):
        raise Invalid.at("/supervisor", f"{queue} has no agent named “{name}”. Did you mean “{similar[0]}”?")
    known = ", ".join(queue.agents.order_by("name").values_list("name", flat=True)[:50])
    raise Invalid.at(
        "/supervisor", f"{queue} has no agent named “{name}”: create the supervisor's token first. Its agents: {known}."
    )
