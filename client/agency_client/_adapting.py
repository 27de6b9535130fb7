"""Helpers shared by the framework adapters."""

import asyncio
import json
import warnings
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from ._core import Core, key_fields
from ._escalation import take_decision, wait_for_decision
from ._exceptions import Aborted, Refused
from ._io import NeedsAsync
from ._json import digest, dumps, encode
from ._types import APPROVER_FIELDS, Decision, Json

T = TypeVar("T")
Report = tuple[Json, Json]  # A brief, and the other fields.

MAX_TASK_LENGTH = 2000


async def escalate_pause(core: Core, report: Report, *position: Any) -> str:
    """Create an escalation for a paused run and return its id.

    `position` identifies the pause and goes into the idempotency key, so a framework that replays the pause gets the
    same escalation.
    """
    brief, fields = report
    if fields.get("kind") != "approval":
        fields = {name: value for name, value in fields.items() if name not in APPROVER_FIELDS}
    key = digest(encode(position), brief, encode(key_fields(fields)))
    return str((await core.escalate(brief, {**fields, "key": key}))["id"])


async def collect_decisions(
    core: Core,
    escalation_ids: Sequence[str],
    *,
    take: bool,
    ask_again: Callable[[int, str, Decision], Coroutine[Any, Any, str | None]] | None = None,
) -> list[Decision]:
    """Wait for the decisions of one pause.

    `ask_again` gets each one's index, id and decision. It may return the id of an escalation that replaces it, or raise
    `Aborted`, which withdraws the others.
    """
    ids = list(escalation_ids)
    decisions: list[Decision] = []
    try:
        while (index := len(decisions)) < len(ids):
            decision = await wait_for_decision(core, ids[index], None)
            if ask_again and (replacement := await ask_again(index, ids[index], decision)):
                ids[index] = replacement
            else:
                decisions.append(decision)
    except Aborted:
        for escalation_id in ids:
            with suppress(Refused):  # Already decided.
                await core.withdraw(escalation_id)
        raise
    # Take only once all are decided: an approval's take never lapses, so a process must not park or wait with one.
    for escalation_id in ids if take else ():
        await take_decision(core, escalation_id, None)
    return decisions


async def drive(core: Core, coroutine: Coroutine[Any, Any, T]) -> T:
    """Await a framework's coroutine or, for a blocking call, run it on the thread's event loop.

    The loop stays open, as in the frameworks' own `run_sync`, because a model's HTTP connections are tied to it.
    """
    if core.http.io.is_async:
        return await coroutine
    loop = None
    with suppress(RuntimeError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        loop = asyncio.get_event_loop()
    if loop is None or loop.is_closed():
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
    if loop.is_running():
        coroutine.close()
        raise NeedsAsync("run_agent() can't block a running event loop. Use `await arun_agent(…)`.")
    return loop.run_until_complete(coroutine)


def decision_note(decision: Decision, name: str | None) -> str | None:
    """Word the message of an approval or an answer for the model. None if the decision's value already carries it."""
    if not decision.message or not (decision.approved or decision.result is not None):
        return None
    verb = "approved" if decision.approved else "answered"
    return f"An operator {verb} {f'your call to {name}' if name else 'your question'}, and says: {decision.message}"


def join_notes(*notes: str | None) -> str | None:
    return "\n\n".join(filter(None, notes)) or None


def task_text(content: Any) -> str | None:
    """Extract the text of a user message's content, for use as the brief's task."""
    if isinstance(content, list | tuple):
        texts = (part.get("text") if isinstance(part, dict) else part for part in content)
        content = " ".join(text for text in texts if isinstance(text, str))
    return (content.strip()[:MAX_TASK_LENGTH] or None) if isinstance(content, str) else None


def was_edited(decision: Decision, args: Any) -> bool:
    return digest(encode(decision.args)) != digest(encode({} if args is None else args))


def resolved_value(decision: Decision) -> Any:
    """Return a resolve's result, or its message if it has no result."""
    return decision.message if decision.result is None else decision.result


def resolved_text(decision: Decision) -> str:
    value = resolved_value(decision)
    return value if isinstance(value, str) else dumps(value).decode()


def parse_args(arguments: str | None) -> Json:
    """Parse a model's tool arguments. Anything but a valid JSON object becomes `{"input": arguments}`."""
    with suppress(ValueError):
        if isinstance(parsed := json.loads(arguments or "{}"), dict):
            return parsed
    return {"input": arguments}
