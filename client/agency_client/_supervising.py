"""A supervisor's loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ._core import POLL_SECONDS, Core
from ._escalation import BaseEscalation
from ._exceptions import Refused
from ._http import logger
from ._io import NeedsAsync
from ._types import Decision, Json


async def inbox(core: Core, wait: float) -> list[Json]:
    """The waiting escalations, each with its attempts."""
    found = []
    for item in (await core.http.get("/inbox", wait=wait))["items"]:
        with _unless_gone():
            found.append(await core.escalation(item["id"]))
    return found


async def supervise(
    core: Core, decide: Callable[[Any], Any], wrap: type[BaseEscalation], timeout: float | None
) -> None:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        left = max(deadline - time.monotonic(), 0)
        patience = max(left, core.http.retry_seconds)
        waiting = await core.http.get("/inbox", retry_seconds=patience, wait=round(min(left, POLL_SECONDS), 3))
        for item in waiting["items"]:
            with _unless_gone():
                escalation = wrap(core, await core.escalation(item["id"]))
                if not await _decided(core, decide, escalation):
                    await core.pass_up(escalation.id)
        if time.monotonic() >= deadline:
            return


async def _decided(core: Core, decide: Callable[[Any], Any], escalation: BaseEscalation) -> bool:
    try:
        decision = await core.http.io.call(decide, escalation)
        if decision is None:
            return False
        if not isinstance(decision, Decision):
            raise TypeError(f"A supervisor returns a Decision or None, not {type(decision).__name__}.")
        with _unless_gone():
            await core.decide(escalation.id, decision)
    except NeedsAsync:
        raise
    except Exception:  # A broken supervisor must not stand between a failure and the people.
        logger.exception("Couldn't decide escalation %s, so it goes up.", escalation.id)
        return False
    return True


@contextmanager
def _unless_gone() -> Iterator[None]:
    """At any moment an operator may decide an escalation, its agent withdraw it, or its time here run out."""
    try:
        yield
    except Refused as refusal:
        if refusal.status_code not in (404, 409):
            raise
