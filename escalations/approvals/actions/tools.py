"""Change a queue's approvers by tool name. An approval that is already open keeps those that it was filed with."""

from dataclasses import asdict

from django.db import transaction

from escalations.approvals.tools import ToolApprovers, fold_tool, get_tool_approvers
from escalations.events.actions import record_event
from escalations.events.types import EventType
from escalations.lib.exceptions import Invalid
from escalations.models import Actor, Queue, User

_MAX_TOOLS = 200


@transaction.atomic
def set_tool_approvers(queue: Queue, tool: str, approvers: list[User], required: int, actor: Actor) -> None:
    """Add or replace a tool's setting. With no `approvers`, any operator may approve."""
    queue = Queue.objects.lock(queue.pk)
    setting = ToolApprovers(tool, sorted(user.pk for user in approvers) or None, required)
    if setting in get_tool_approvers(queue):
        return
    others = _others(queue, tool)
    if len(others) >= _MAX_TOOLS:
        raise Invalid.at("/tool", f"A queue can have {_MAX_TOOLS} of these. Use * to cover several tools with one.")
    _save(queue, [*others, setting])
    record_event(
        EventType.TOOL_APPROVERS_SET,
        actor,
        queue,
        tool=tool,
        approvers=[user.username for user in approvers] or None,
        approver_ids=setting.approver_ids,
        approvals_required=required,
    )


@transaction.atomic
def remove_tool_approvers(queue: Queue, tool: str, actor: Actor) -> None:
    queue = Queue.objects.lock(queue.pk)
    others = _others(queue, tool)
    if others != get_tool_approvers(queue):
        _save(queue, others)
        record_event(EventType.TOOL_APPROVERS_REMOVED, actor, queue, tool=tool)


def _others(queue: Queue, tool: str) -> list[ToolApprovers]:
    return [each for each in get_tool_approvers(queue) if fold_tool(each.tool) != fold_tool(tool)]


def _save(queue: Queue, settings: list[ToolApprovers]) -> None:
    queue.tool_approvers = [asdict(each) for each in sorted(settings, key=lambda each: fold_tool(each.tool))] or None
    queue.save(update_fields=["tool_approvers"])
