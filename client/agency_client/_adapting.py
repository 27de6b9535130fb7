"""What the framework adapters share."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ._core import Core
from ._exceptions import Refused
from ._json import digest, dumps, encode
from ._types import Decision, Json

TASK_LENGTH = 2000


async def file(core: Core, report: tuple[Json, Json], *position: Any) -> str:
    """File under a key that names this very pause, so a framework that replays it gets the same answer."""
    brief, fields = report
    key = digest(encode(position), brief, encode({**fields, "transcript": None}))
    return str((await core.escalate(brief, {**fields, "key": key}))["id"])


async def withdraw_open(core: Core, escalation_ids: Sequence[str]) -> None:
    for escalation_id in escalation_ids:
        with suppress(Refused):  # It is decided already.
            await core.withdraw(escalation_id)


def task_text(request: Any) -> str | None:
    """What the user asked of the agent, from a message's content."""
    if isinstance(request, list | tuple):
        texts = (part.get("text") if isinstance(part, dict) else part for part in request)
        request = " ".join(text for text in texts if isinstance(text, str))
    return (request.strip()[:TASK_LENGTH] or None) if isinstance(request, str) else None


def was_edited(decision: Decision, args: Any) -> bool:
    return digest(encode(decision.args)) != digest(encode({} if args is None else args))


def answer(decision: Decision) -> Any:
    return decision.message if decision.result is None else decision.result


def answer_text(decision: Decision) -> str:
    value = answer(decision)
    return value if isinstance(value, str) else dumps(value).decode()


def parse_args(arguments: str | None) -> Json:
    """A model's arguments, which needn't be valid JSON, as an object."""
    with suppress(ValueError):
        if isinstance(parsed := json.loads(arguments or "{}"), dict):
            return parsed
    return {"input": arguments}
