"""The tree of agents and their supervisors, one page at a time."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Count, QuerySet

from escalations.models import Agent, Escalation, Queue

_MAX_INDENT = 8


@dataclass(frozen=True, slots=True)
class AgentNode:
    agent: Agent
    depth: int
    open_count: int
    inbox_count: int

    @property
    def indent(self) -> str:
        return "\N{NO-BREAK SPACE}" * 2 * (min(self.depth, _MAX_INDENT) - 1) + "└\N{NO-BREAK SPACE}"


def tree_order(agents: QuerySet[Agent]) -> list[tuple[int, int]]:
    """Each agent's id and depth, by queue and then depth first. One whose supervisor isn't listed has depth 0."""
    supervisors = dict(agents.order_by("-queue__name", "-name").values_list("pk", "supervisor"))
    children: dict[int | None, list[int]] = defaultdict(list)
    for pk, supervisor in supervisors.items():
        children[supervisor if supervisor in supervisors else None].append(pk)
    order = []
    stack = [(pk, 0) for pk in children[None]]
    while stack:
        pk, depth = stack.pop()
        order.append((pk, depth))
        stack += [(child, depth + 1) for child in children[pk]]
    return order


def nodes_by_queue(depths: dict[int, int]) -> dict[Queue, list[AgentNode]]:
    """Load the agents of a part of `tree_order`, with their counts."""
    ids = list(depths)
    agents = Agent.objects.select_related("queue", "supervisor").in_bulk(ids)
    escalations = Escalation.objects.open().filter(queue_id__in={agent.queue_id for agent in agents.values()})
    supervised = escalations.filter(waiting_on__in=ids, waiting_on_until__isnull=False)
    open_counts = dict(escalations.filter(agent__in=ids).values_list("agent").annotate(Count("pk")))
    inbox_counts = dict(supervised.values_list("waiting_on").annotate(Count("pk")))
    nodes: dict[Queue, list[AgentNode]] = {}
    for pk, depth in depths.items():
        node = AgentNode(agents[pk], depth, open_counts.get(pk, 0), inbox_counts.get(pk, 0))
        nodes.setdefault(node.agent.queue, []).append(node)
    return nodes
